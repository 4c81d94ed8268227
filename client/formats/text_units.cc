#include "client/formats/text_units.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/text_fields.h"
#include "client/formats/unit_names.h"
#include "client/formats/unit_rules.h"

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
    if (column.role != Role::kGravity) continue;
    if (const auto units = FindUnits(column.unit); units.ok()) return *units;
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

absl::Status CheckColumnUnits(const std::string& name, const Columns& columns,
                              const UnitSystem& units) {
  for (const Column& column : columns) {
    const std::optional<Dimension> dimension = DimensionOf(column);
    if (!dimension || !Contradicts(units, *dimension, column.unit)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        name, ": the column ", Quote(column.name), " is in ", column.unit, ", but the units are ",
        units.name, "; nothing is converted, so convert it, or choose other --units"));
  }
  return absl::OkStatus();
}

// They set nothing, as McLuster writes the same header over numbers in N-body units.
void NoteColumnUnits(const std::string& name, const Columns& columns, Reading& reading) {
  const auto fits = [&](const UnitSystem& units) {
    return CheckColumnUnits(name, columns, units).ok();
  };
  if (fits(*FindUnits("nbody").value())) return;
  std::vector<std::string> options;
  for (const UnitSystem& units : UnitSystems()) {
    if (fits(units)) options.push_back(absl::StrCat("--units ", units.name));
  }
  if (options.empty()) options = {"G in those units with --G"};
  reading.notes.push_back(
      absl::StrCat(name, ": the units in its header do not set G, which is taken for 1; pass ",
                   absl::StrJoin(options, " or "),
                   " if they are right, or --G 1 if the numbers are in N-body units"));
}

}  // namespace

absl::Status SettleTextUnits(const std::string& name, const Layout& layout,
                             const ReadOptions& options, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  if (const UnitSystem* stated = StatedUnits(name, layout, reading)) {
    const double own = bodies.gravitational_constant;
    if (own > 0 && !SameGravity(own, stated->gravitational_constant)) {
      return absl::InvalidArgumentError(absl::StrCat(
          name, " is in the units ", stated->name, ", where G is ", stated->gravitational_constant,
          " and not ", own, "; mend or remove its column G"));
    }
    bodies.units = stated->name;
  }
  reading.masses_are_gm = std::ranges::any_of(layout.columns, [](const Column& column) {
    return NamesGm(column.name) && column.role == Role::kMass;
  });
  RETURN_IF_ERROR(SettleUnits(name, options, reading));
  if (bodies.gravitational_constant == 0) NoteColumnUnits(name, layout.columns, reading);
  if (bodies.units.empty()) return absl::OkStatus();
  return CheckColumnUnits(name, layout.columns, *FindUnits(bodies.units).value());
}

}  // namespace orrery::formats
