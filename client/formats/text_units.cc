#include "client/formats/text_units.h"

#include <cmath>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/text_fields.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

std::optional<Dimension> DimensionOf(const Column& column) {
  switch (column.role) {
    case Role::kElement:
      if (Family(column.element) != Element::kAxis) return std::nullopt;
      return column.element == Element::kPeriod ? Dimension::kTime : Dimension::kLength;
    case Role::kMass:
      return Dimension::kMass;
    case Role::kX:
    case Role::kY:
    case Role::kZ:
    case Role::kSoftening:
    case Role::kRadius:
      return Dimension::kLength;
    case Role::kVx:
    case Role::kVy:
    case Role::kVz:
      return Dimension::kSpeed;
    default:
      return std::nullopt;
  }
}

// Null if the file names none.
const UnitSystem* StatedUnits(const std::string& name, const Layout& layout, Reading& reading) {
  for (const Column& column : layout.columns) {
    if (column.role == Role::kGravity) return *FindUnits(column.unit);
  }
  if (!layout.units) return nullptr;
  const UnitSystem* units = FindUnits(layout.units->text).value_or(nullptr);
  if (units == nullptr) {
    reading.notes.push_back(absl::StrCat(
        name, " line ", layout.units->number, ": the units ", Quote(Trim(layout.units->text)),
        " are not a name that --units takes, so they do not set G"));
  }
  return units;
}

}  // namespace

absl::Status SettleUnits(const std::string& name, const Layout& layout, const ReadOptions& options,
                         Reading& reading) {
  Snapshot& snapshot = reading.snapshot;
  const UnitSystem* units = StatedUnits(name, layout, reading);
  if (!options.units.empty()) {
    ASSIGN_OR_RETURN(const UnitSystem* asked, FindUnits(options.units));
    if (units != nullptr && units != asked) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, " is in the units ", units->name, ", not ", asked->name,
                       "; nothing is converted, so leave out --units"));
    }
    units = asked;
  }
  double& constant = snapshot.gravitational_constant;
  if (options.gravitational_constant > 0) constant = options.gravitational_constant;
  if (units == nullptr) return absl::OkStatus();

  constexpr double kAgreement = 2e-3;  // Of other editions of the constants.
  if (constant == 0) constant = units->gravitational_constant;
  if (std::abs(constant / units->gravitational_constant - 1) > kAgreement) {
    const bool ours = options.gravitational_constant > 0;
    return absl::InvalidArgumentError(absl::StrCat(
        name, " is in the units ", units->name, ", where G is ", units->gravitational_constant,
        " and not ", constant, ours ? "; leave out --G" : "; mend or remove its column G"));
  }
  for (const Column& column : layout.columns) {
    const std::optional<Dimension> dimension = DimensionOf(column);
    if (dimension && Contradicts(*units, *dimension, column.unit)) {
      return absl::InvalidArgumentError(absl::StrCat(
          name, ": the column ", Quote(column.name), " is in ", column.unit, ", but the units are ",
          units->name, "; nothing is converted, so convert it, or choose other --units"));
    }
    if (column.role == Role::kMass && absl::StartsWithIgnoreCase(column.name, "g") &&
        constant != 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          name, " has GM and not masses, so G must be 1; leave out the units ", units->name));
    }
  }
  snapshot.units = units->name;
  return absl::OkStatus();
}

}  // namespace orrery::formats
