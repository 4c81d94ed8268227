#include "client/formats/text_elements.h"

#include <algorithm>
#include <numbers>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/text_fields.h"

namespace orrery::formats {
namespace {

bool IsAnyOf(std::string_view text, std::initializer_list<const char*> words) {
  return std::ranges::count(words, absl::AsciiStrToLower(std::string(text))) > 0;
}

bool SaysRadians(const Column& column) {
  return IsAnyOf(column.unit, {"rad", "radian", "radians"});
}
bool SaysDegrees(const Column& column) {
  return IsAnyOf(column.unit, {"deg", "degree", "degrees"});
}

bool HasFamily(const Columns& columns, Element family) {
  return std::ranges::any_of(columns, [&](const Column& column) {
    return column.role == Role::kElement && Family(column.element) == family;
  });
}

// Degrees, unless a column or the option says radians.
absl::Status ConvertAngles(const std::string& name, const Layout& layout,
                           const ReadOptions& options, Reading& reading) {
  double largest = 0;  // Of the angles that were taken for degrees, inclinations aside.
  for (const Column& column : layout.columns) {
    if (column.role != Role::kElement || !IsAngle(column.element)) continue;
    const bool labelled = SaysRadians(column) || SaysDegrees(column);
    if (!labelled && !column.unit.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(name, ": the column ", Quote(column.name),
                                                     " is in ", column.unit,
                                                     "; give angles in deg or rad"));
    }
    const bool assumed = !labelled && options.angles == AngleUnit::kDetect;
    if (assumed && layout.radians_line > 0) {
      return LineError(name, layout.radians_line,
                       absl::StrCat("this speaks of radians, but the column ", Quote(column.name),
                                    " has no unit; pass --angles radians or --angles degrees"));
    }
    const bool radians = labelled ? SaysRadians(column) : options.angles == AngleUnit::kRadians;
    for (Orbit& orbit : reading.orbits) {
      const double angle = orbit[column.element];
      if (radians) orbit.Set(column.element, angle / (std::numbers::pi / 180));
      if (assumed && column.element != Element::kInclination) {
        largest = std::max(largest, std::abs(angle));
      }
    }
  }
  if (constexpr double kRoundedCircle = 6.3; largest > 0 && largest <= kRoundedCircle) {
    reading.notes.push_back(name +
                            ": the angles are read as degrees, though they are small enough "
                            "to be radians; --angles says which they are");
  }
  return absl::OkStatus();
}

// Returns what is wrong with the cells of one body; empty if nothing is.
std::string CheckCells(const Columns& columns, const Orbit& orbit, bool centre) {
  for (const Column& column : columns) {
    if (column.role != Role::kElement) continue;
    if (!centre && !orbit.Has(column.element)) {
      return absl::StrCat(Quote(column.name),
                          " has no value; only a system's first body, its centre, has no orbit");
    }
    if (centre && !IsAngle(column.element) && std::abs(orbit[column.element]) > 0) {
      return absl::StrCat("a system's first body is its centre, and has no orbit, but ",
                          Quote(column.name), " is ", orbit[column.element],
                          "; put a row for the star first, with its elements empty or 0");
    }
  }
  return "";
}

void NoteAssumptions(const std::string& name, const Layout& layout, const ReadOptions& options,
                     Reading& reading) {
  const Snapshot& bodies = reading.snapshot;
  const bool pairs = bodies.size() <= 2 * (std::ssize(SystemBounds(bodies)) - 1);
  if (!pairs && options.elements == Coordinates::kCartesian &&
      std::ranges::count(layout.columns, Role::kJacobi, &Column::role) == 0) {
    reading.notes.push_back(name +
                            ": the elements are read as Jacobi's; --elements jacobi or "
                            "--elements heliocentric says which they are");
  }
  const bool physical = std::ranges::any_of(layout.columns, [](const Column& column) {
    return column.role == Role::kElement && Family(column.element) == Element::kAxis &&
           !column.unit.empty();
  });
  if (physical && bodies.gravitational_constant == 0) {
    reading.notes.push_back(name + ": the columns' units do not set G, which is 1; --units does");
  }
}

}  // namespace

void NameElements(Columns& columns) {
  const auto is_cartesian = [](const Column& c) {
    return c.role >= Role::kX && c.role <= Role::kVz;
  };
  if (std::ranges::any_of(columns, is_cartesian)) return;
  const auto masses = std::ranges::count(columns, Role::kMass, &Column::role);
  Columns named = columns;
  int known = 0;
  bool strange = false;
  for (Column& column : named) {
    std::optional<Element> element = FindElement(column.name);
    if (column.role == Role::kMass) {
      const bool angle = SaysDegrees(column) || SaysRadians(column);
      element = angle || (element && masses > 1 && column.unit.empty())
                    ? std::optional(Element::kMeanAnomaly)
                    : std::nullopt;
    }
    if (element) {
      column.role = Role::kElement;
      column.element = *element;
    }
    if (IsAnyOf(column.name, {"jacobi"})) column.role = Role::kJacobi;
    known += column.role != Role::kIgnored;
    strange = strange || (column.role == Role::kIgnored &&
                          !IsAnyOf(column.name, {"", "name", "body", "planet", "label"}));
  }
  // Prose has the words "a" and "I" too, but no "e".
  if (known < 2 || !HasFamily(named, Element::kAxis) ||
      (strange && (masses == 0 || !HasFamily(named, Element::kEccentricity)))) {
    return;
  }
  columns = named;
  // Catalogues give both axis and period, or both anomalies.
  for (Column& column : columns) {
    const auto outranks = [&](const Column& other) {
      return other.role == Role::kElement && other.element < column.element &&
             Family(other.element) == Family(column.element);
    };
    if (column.role == Role::kElement && std::ranges::any_of(named, outranks)) {
      column.role = Role::kIgnored;
    }
  }
}

bool HasElements(const Columns& columns) { return HasFamily(columns, Element::kAxis); }

absl::Status CheckElementColumns(const Columns& columns) {
  std::array<const Column*, kElements> by_element = {};
  for (const Column& column : columns) {
    if (column.role == Role::kIgnored && IsAnyOf(column.name, {"omega"})) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(column.name),
                       " may be Omega or omega, which is ambiguous; name the columns node "
                       "and periapsis"));
    }
    if (column.role == Role::kMass && column.name == "M" && column.unit.empty() &&
        !HasFamily(columns, Element::kMeanAnomaly)) {
      return absl::InvalidArgumentError(
          "\"M\" may be the mass or the mean anomaly, which is ambiguous; name the columns mass "
          "and mean_anomaly");
    }
    if (column.role != Role::kElement) continue;
    const Column*& first = by_element[static_cast<int>(column.element)];
    if (first != nullptr) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the columns ", Quote(first->name), " and ", Quote(column.name), " both mean ",
          ElementName(column.element), ", which is ambiguous; rename one",
          IsAnyOf(column.name, {"omega"}) ? " (Omega is the node, and omega the periapsis)" : ""));
    }
    first = &column;
  }
  if (std::ranges::count(columns, Role::kMass, &Column::role) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("no column for mass among (", DescribeColumns(columns),
                   "); orbital elements need one, with 0 for a test particle"));
}

bool IsBlankCell(std::string_view cell) {
  return cell.size() <= 4 && IsAnyOf(cell, {"", "-", "--", "nan", "na", "n/a", "none", "null"});
}

absl::Status PlaceBodies(const std::string& name, const Layout& layout, const ReadOptions& options,
                         std::span<const int64_t> lines, Reading& reading) {
  RETURN_IF_ERROR(ConvertAngles(name, layout, options, reading));
  NoteAssumptions(name, layout, options, reading);
  Snapshot& bodies = reading.snapshot;
  bodies.position.resize(3 * bodies.mass.size());
  bodies.velocity.resize(3 * bodies.mass.size());
  const std::vector<int64_t> bounds = SystemBounds(bodies);
  for (size_t system = 0; system + 1 < bounds.size(); ++system) {
    const int64_t first = bounds[system];
    const int64_t count = bounds[system + 1] - first;
    const auto describe = [&](int64_t place) {
      std::string text = absl::StrCat(name, " line ", lines[first + place], ", body ", place);
      if (!bodies.id.empty()) absl::StrAppend(&text, " (id ", bodies.id[first + place], ")");
      if (bodies.system.empty()) return text;
      return text + " of system " + Quote(SystemName(bodies.system_names, bodies.system[first]));
    };
    const auto orbits = std::span(reading.orbits).subspan(first, count);
    const int64_t centre = FindCentre(bodies, first, count);
    for (int64_t place = 0; place < count; ++place) {
      const std::string problem = CheckCells(layout.columns, orbits[place], place == centre);
      if (!problem.empty()) return absl::InvalidArgumentError(describe(place) + ": " + problem);
    }
    RETURN_IF_ERROR(PlaceOnOrbits(orbits, reading.elements, first, describe, bodies));
  }
  return absl::OkStatus();
}

}  // namespace orrery::formats
