#include "client/formats/unit_rules.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

// Finds G from the units, and their name from their sizes.
absl::Status CompleteUnits(const std::string& name, Snapshot& bodies) {
  constexpr double kGravityCgs = 6.6743e-8;
  double& constant = bodies.gravitational_constant;
  const UnitSystem* units = FindUnits(bodies.units).value_or(nullptr);
  if (bodies.unit_sizes) {
    const UnitSizes sizes = *bodies.unit_sizes;
    if (!ParseUnitSizes(FormatUnitSizes(sizes))) {
      return Malformed(name,
                       "its units have sizes that are not positive: " + FormatUnitSizes(sizes));
    }
    const bool exact = MatchUnits(sizes, 1e-6) != nullptr;
    units = MatchUnits(sizes, 1e-3);
    if (constant == 0 && !exact) {
      const double speed = sizes.centimetres_per_second;
      constant = kGravityCgs * sizes.grams / (sizes.centimetres * speed * speed);
      if (constant == 0) return Malformed(name, "its units make G too small for float64");
    }
  }
  if (constant == 0 && units != nullptr) constant = units->gravitational_constant;
  if (constant < 0 || !std::isfinite(constant)) {
    return Malformed(name, absl::StrCat("it makes G ", constant, ", which must be positive"));
  }
  const bool named = units != nullptr && SameGravity(constant, units->gravitational_constant);
  bodies.units = named ? units->name : "";
  if (named && bodies.unit_sizes && MatchUnits(*bodies.unit_sizes, 1e-6) != nullptr) {
    bodies.unit_sizes.reset();
  }
  return absl::OkStatus();
}

// With GM for masses there is no other G.
absl::Status RequireUnitGravity(const std::string& name, const ReadOptions& options,
                                Reading& reading) {
  double& constant = reading.snapshot.gravitational_constant;
  if (constant == 0) constant = 1;
  if (constant == 1) {
    reading.notes.push_back(name + ": GM is read as the mass, so G is 1");
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(name, " has GM and not masses, so G must be 1 and not ", constant, "; ",
                   !options.units.empty()               ? "leave out --units"
                   : options.gravitational_constant > 0 ? "leave out --G"
                                                        : "take its units or G out of the file"));
}

absl::Status ApplyUnitOptions(const std::string& name, const ReadOptions& options,
                              Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  double& constant = bodies.gravitational_constant;
  if (!options.units.empty()) {
    ASSIGN_OR_RETURN(const UnitSystem* asked, FindUnits(options.units));
    const bool stated = !bodies.units.empty() || bodies.unit_sizes;
    if (stated ? bodies.units != asked->name
               : constant > 0 && !SameGravity(constant, asked->gravitational_constant)) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, " is in ",
                       bodies.units.empty() ? absl::StrCat("units where G is ", constant)
                                            : "the units " + bodies.units,
                       ", not ", asked->name, "; nothing is converted, so leave out --units"));
    }
    bodies.units = asked->name;
    if (constant == 0) constant = asked->gravitational_constant;
  }
  const double given = options.gravitational_constant;
  if (given == 0) return absl::OkStatus();
  if (constant > 0 && !SameGravity(given, constant)) {
    if (!options.units.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(name, " is in the units ", bodies.units,
                                                     ", where G is ", constant, " and not ", given,
                                                     "; leave out --G"));
    }
    reading.notes.push_back(
        absl::StrCat(name, ": G = ", given, " replaces the file's ", constant, ", and its units"));
    bodies.units.clear();
    bodies.unit_sizes.reset();
  }
  constant = given;
  return absl::OkStatus();
}

}  // namespace

bool SameGravity(double one, double other) { return std::abs(one / other - 1) <= 2e-3; }

absl::Status SettleUnits(const std::string& name, const ReadOptions& options, Reading& reading) {
  RETURN_IF_ERROR(CompleteUnits(name, reading.snapshot));
  RETURN_IF_ERROR(ApplyUnitOptions(name, options, reading));
  if (reading.masses_are_gm) RETURN_IF_ERROR(RequireUnitGravity(name, options, reading));
  reading.needs_units = reading.needs_units && reading.snapshot.gravitational_constant == 0;
  return absl::OkStatus();
}

}  // namespace orrery::formats
