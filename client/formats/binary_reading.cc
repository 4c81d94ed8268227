#include "client/formats/binary_reading.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

// Why this is no body, to follow "body N"; null if it is one.
const char* FindFault(const Snapshot& bodies, int64_t body) {
  const auto finite = [body](const std::vector<double>& vectors) {
    const double* x = &vectors[3 * body];
    return std::isfinite(x[0]) && std::isfinite(x[1]) && std::isfinite(x[2]);
  };
  const auto sized = [body](const std::vector<double>& values) {
    return values.empty() || (values[body] >= 0 && std::isfinite(values[body]));
  };
  if (!sized(bodies.mass)) return "has a mass that is negative, NaN or infinite";
  if (!finite(bodies.position)) return "has a position that is NaN or infinite";
  if (!finite(bodies.velocity)) return "has a velocity that is NaN or infinite";
  if (!sized(bodies.softening)) return "has a softening that is negative, NaN or infinite";
  if (!sized(bodies.radius)) return "has a radius that is negative, NaN or infinite";
  const bool flag = bodies.absorbed.empty() || (bodies.absorbed[body] & ~1) == 0;
  return flag ? nullptr : "has an absorbed flag that is neither 0 nor 1";
}

absl::Status WeedOutFaults(const std::string& name, const ReadOptions& options, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  const int64_t count = bodies.size();
  int64_t first = 0;
  while (first < count && FindFault(bodies, first) == nullptr) ++first;
  if (first == count) return absl::OkStatus();

  std::vector<int64_t> sound;
  for (int64_t body = 0; body < count; ++body) {
    if (FindFault(bodies, body) == nullptr) sound.push_back(body);
  }
  reading.skipped_rows = count - std::ssize(sound);
  const std::string fault = absl::StrCat(
      "body ", first, bodies.id.empty() ? "" : absl::StrCat(" (id ", bodies.id[first], ")"), " ",
      FindFault(bodies, first));
  if (sound.empty()) return Malformed(name, fault + ", and no other is sound");
  const std::string share = absl::StrCat(reading.skipped_rows, " of ", count, " bodies");
  if (!options.skip_bad_rows) {
    return Malformed(
        name, absl::StrCat(fault, ". Mend it, or pass --skip-bad-rows to leave out ", share));
  }
  reading.notes.push_back(absl::StrCat(name, ": skipped ", share, "; ", fault));
  bodies = Select(bodies, sound);
  return absl::OkStatus();
}

// Other editions of the constants agree this well.
bool SameGravity(double one, double other) { return std::abs(one / other - 1) <= 2e-3; }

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
    if (exact) bodies.unit_sizes.reset();
  }
  if (constant == 0 && units != nullptr) constant = units->gravitational_constant;
  if (constant < 0 || !std::isfinite(constant)) {
    return Malformed(name, absl::StrCat("it makes G ", constant, ", which must be positive"));
  }
  const bool named = units != nullptr && SameGravity(constant, units->gravitational_constant);
  bodies.units = named ? units->name : "";
  return absl::OkStatus();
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

absl::Status Malformed(const std::string& name, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat(name, ": ", problem));
}

absl::Status Truncated(const std::string& name, const std::string& evidence) {
  return absl::InvalidArgumentError(absl::StrCat(
      name, " is truncated, or its header is wrong: ", evidence, "; copy or write it again"));
}

std::string Excerpt(const std::string& name) {
  constexpr size_t kLongest = 60;
  return name.size() > kLongest ? name.substr(0, kLongest) + "..." : name;
}

void AdviseHugePages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 1 << 21;
  if (std::align(kHugePage, kHugePage, data, bytes) == nullptr) return;
  madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void NoteGas(const std::string& name, int64_t count, Reading& reading) {
  if (count == 0) return;
  reading.notes.push_back(absl::StrCat(name, ": its gas (", count,
                                       count == 1 ? " particle" : " particles",
                                       ") is taken as point masses, with no pressure"));
}

void NoteCosmological(const std::string& name, const std::string& detail, Reading& reading) {
  reading.notes.push_back(absl::StrCat(
      name, ": this cosmological snapshot (", detail,
      ") is taken as an isolated system, with no expansion and no periodic box; its numbers are "
      "used as they are stored, without factors of a or h"));
}

void NotePeriodic(const std::string& name, const std::string& detail, Reading& reading) {
  reading.notes.push_back(
      absl::StrCat(name, ": this periodic box (", detail, ") is taken as an isolated system"));
}

void NoteUnused(const std::string& name, const std::set<std::string>& arrays, Reading& reading) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> listed;
  for (const std::string& array : arrays) {
    if (listed.size() < kMostListed) listed.push_back(Excerpt(array));
  }
  if (listed.empty()) return;
  reading.notes.push_back(absl::StrCat(name, ": not used: ", absl::StrJoin(listed, ", "),
                                       arrays.size() > kMostListed ? ", ..." : ""));
}

absl::Status FinishReading(const std::string& name, const ReadOptions& options, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  if (bodies.mass.empty()) return absl::InvalidArgumentError(name + " holds no bodies");
  if (bodies.time && !std::isfinite(*bodies.time)) {
    return Malformed(name, absl::StrCat("its time is ", *bodies.time, ", not a finite number"));
  }
  RETURN_IF_ERROR(WeedOutFaults(name, options, reading));
  const std::vector<int64_t> order = GroupingOrder(bodies.system);
  if (!order.empty()) bodies = Select(bodies, order);
  RETURN_IF_ERROR(CompleteUnits(name, bodies));
  RETURN_IF_ERROR(ApplyUnitOptions(name, options, reading));
  reading.needs_units = reading.needs_units && bodies.gravitational_constant == 0;
  return absl::OkStatus();
}

}  // namespace orrery::formats
