#include "client/formats/text_columns.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/text_elements.h"
#include "client/formats/text_fields.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

constexpr std::string_view kOpeningBrackets = "[({";

// By Role, each with its usual name first. There is no px: that is as often a momentum.
constexpr const char* kAliases[] = {
    "mass m masses gm bodymass particlemass",
    "x rx qx x1 posx xpos positionx xposition coordx xcoord coordinatesx",
    "y ry qy x2 posy ypos positiony yposition coordy ycoord coordinatesy",
    "z rz qz x3 posz zpos positionz zposition coordz zcoord coordinatesz",
    "vx v1 xdot velx xvel velocityx xvelocity velocitiesx",
    "vy v2 ydot vely yvel velocityy yvelocity velocitiesy",
    "vz v3 zdot velz zvel velocityz zvelocity velocitiesz",
    "id ids pid iord bodyid particleid particleids starid spiceid naifid",
    "type ptype parttype bodytype particletype",
    "softening softenings softeninglength softeninglengths soft eps",
    "radius radii bodyradius particleradius",
    "system systems sys systemid sysid systemname",
    "absorbed",
    "G gravitationalconstant",  // A bare G may be a magnitude, and no key has a capital.
};

constexpr const char* kPositionNames = "position positions pos coordinates coords xyz r x q";
constexpr const char* kVelocityNames = "velocity velocities vel vels vxyz v";
constexpr const char* kFillers = "and then column columns cols fields format order";

constexpr const char* kUnits =
    "kg g msun msol mo mearth mjup m cm km au pc kpc mpc s d day yr year myr gyr kms nbody "
    "days years deg degrees rad radians";

// Whether `text` is made of known units, as km/s or au^3/day^2.
bool IsUnit(std::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(
      absl::AsciiStrToLower(std::string(text)), absl::ByAnyChar(" /_^*-123"), absl::SkipEmpty());
  return !words.empty() && std::ranges::all_of(words, [](auto& w) { return IsListed(kUnits, w); });
}

// "x", "x [pc]", "x_(pc)", "x/pc", "x_pc" or "2:x".
Column ParseColumn(std::string_view text) {
  const size_t colon = text.find_first_not_of("0123456789");
  if (colon != std::string_view::npos && colon > 0 && text[colon] == ':')
    text.remove_prefix(colon + 1);
  if (const std::string key = Letters(text); key.starts_with('g')) {
    const absl::StatusOr<const UnitSystem*> units = FindUnits(key.substr(1));
    if (units.ok()) return {Role::kGravity, "G", (*units)->name};
  }
  const auto split = [&](size_t at) {
    std::string_view name = Trim(text.substr(0, at));
    if (name.ends_with('_')) name.remove_suffix(1);
    std::string unit(text.substr(std::min(at, text.size())));
    std::erase_if(unit, [](char c) { return !absl::ascii_isalnum(c); });
    return Column{FindRole(name), std::string(name), absl::AsciiStrToLower(unit)};
  };
  Column column = split(text.find_first_of(kOpeningBrackets));
  if (FindElement(column.name)) return column;
  for (size_t at = 1; column.role == Role::kIgnored && at < text.size(); ++at) {
    if (text[at] != '_' && text[at] != '/' && text[at] != ' ') continue;
    Column shorter = split(at);
    const bool known = shorter.role != Role::kIgnored || FindVector(shorter.name) != Role::kIgnored;
    if ((known || FindElement(shorter.name)) && IsUnit(text.substr(at))) return shorter;
  }
  return column;
}

// Splits at tabs and at runs of `gap` spaces or more. A bracket stays with the name before it.
std::vector<std::string_view> SplitAtGaps(std::string_view line, size_t gap) {
  std::vector<std::string_view> names;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      if (kOpeningBrackets.find(line[at]) != std::string_view::npos) ++depth;
      if (depth > 0 && (line[at] == ']' || line[at] == ')' || line[at] == '}')) --depth;
      const bool at_gap = line[at] == '\t' || line.substr(at, gap) == std::string(gap, ' ');
      const size_t next = at_gap ? line.find_first_not_of(" \t", at) : std::string_view::npos;
      if (next == std::string_view::npos || depth > 0 ||
          kOpeningBrackets.find(line[next]) != std::string_view::npos)
        continue;
    }
    const std::string_view name = Trim(line.substr(start, at - start));
    // A bracket with no name before it numbers the next column: (1) mass.
    if (!name.empty() && kOpeningBrackets.find(name[0]) == std::string_view::npos)
      names.push_back(name);
    start = at;
  }
  return names;
}

// After a full set of columns with units, a namesake in other units is another quantity: McLuster
// follows z_[pc] with the metallicity Z, and Mass_[Msun] with Mass(t=0)_[Msun].
void IgnoreNamesakes(Columns& columns) {
  std::array<const Column*, kRequiredRoles> first = {};
  for (Column& column : columns) {
    const int role = static_cast<int>(column.role);
    if (role >= kRequiredRoles) continue;
    if (first[role] == nullptr) {
      first[role] = &column;
    } else if (std::ranges::count(first, nullptr) == 0 && !first[role]->unit.empty() &&
               first[role]->unit != column.unit) {
      column.role = Role::kIgnored;
    }
  }
}

std::string RoleName(int role) { return std::string(*absl::StrSplit(kAliases[role], ' ').begin()); }

// Gives each vector its three columns, if the line then accounts for exactly `width`: prose also
// speaks of positions and velocities.
void ExpandVectors(Columns& columns, size_t width) {
  Columns expanded;
  int spanned = 0;  // A spreadsheet's merged cell is followed by empty ones.
  for (const Column& column : columns) {
    if (column.name.empty() && spanned-- > 0) continue;
    if (IsListed(kFillers, Letters(column.name))) continue;
    const Role first = FindVector(column.name);
    spanned = first == Role::kIgnored ? 0 : 2;
    if (first == Role::kIgnored) expanded.push_back(column);
    for (int axis = 0; first != Role::kIgnored && axis < 3; ++axis) {
      const int role = static_cast<int>(first) + axis;
      expanded.push_back({static_cast<Role>(role), RoleName(role), column.unit});
    }
  }
  const int roles = CountRequiredRoles(expanded);
  if (expanded.size() == width && roles >= kRequiredRoles - 1 &&
      roles > CountRequiredRoles(columns)) {
    columns = std::move(expanded);
  }
}

absl::Status CheckSameUnit(const Column& a, const Column& b) {
  if (a.unit.empty() || b.unit.empty() || a.unit == b.unit) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the columns ", Quote(a.name), " and ",
                                                 Quote(b.name),
                                                 " have different units; convert them to one"));
}

}  // namespace

Role FindVector(std::string_view name) {
  const std::string key = Letters(name);
  if (IsListed(kPositionNames, key)) return Role::kX;
  return IsListed(kVelocityNames, key) ? Role::kVx : Role::kIgnored;
}

Role FindRole(std::string_view name) {
  const std::string key = Letters(name);
  for (size_t role = 0; role < std::size(kAliases); ++role) {
    if (IsListed(kAliases[role], key)) return static_cast<Role>(role);
  }
  return Role::kIgnored;
}

bool NamesGm(std::string_view name) { return Letters(name) == "gm"; }

Columns ParseHeader(std::string_view line, size_t width) {
  constexpr size_t kLongestHeader = 1 << 14;
  line = line.substr(0, kLongestHeader);
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char c) { return c == ',' || c == ';'; }, ' ');
  const auto rank = [&](const Columns& columns) {
    return std::tuple(CountRequiredRoles(columns), columns.size() == width);
  };
  Columns best;
  for (const auto& names : {SplitFields(line, ','), SplitFields(line, ';'), SplitFields(line, '|'),
                            SplitFields(line, '\t'), SplitAtGaps(line, 1), SplitAtGaps(line, 2),
                            SplitFields(line, kBlanks), SplitAtGaps(spaced, 1)}) {
    Columns columns;
    for (const std::string_view name : names) columns.push_back(ParseColumn(name));
    while (!columns.empty() && columns.back().name.empty()) columns.pop_back();
    ExpandVectors(columns, width);
    NameElements(columns);
    if (best.empty() || rank(columns) > rank(best)) best = std::move(columns);
  }
  IgnoreNamesakes(best);
  return best;
}

int CountRequiredRoles(const Columns& columns) {
  int count = 0;
  for (int role = 0; role < kRequiredRoles; ++role) {
    count += std::ranges::count(columns, static_cast<Role>(role), &Column::role) > 0;
  }
  return HasElements(columns) ? count + 6 : count;
}

absl::Status CheckColumns(const Columns& columns) {
  std::array<const Column*, std::size(kAliases)> by_role = {};
  for (const Column& column : columns) {
    if (column.role > Role::kGravity) continue;
    const int role = static_cast<int>(column.role);
    if (by_role[role] != nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat("the columns ", Quote(by_role[role]->name), " and ", Quote(column.name),
                       " both mean ", RoleName(role), ", which is ambiguous; rename one"));
    }
    by_role[role] = &column;
  }
  if (HasElements(columns)) return CheckElementColumns(columns);
  std::vector<std::string> missing;
  for (int role = 0; role < kRequiredRoles; ++role) {
    if (by_role[role] == nullptr) missing.push_back(RoleName(role));
  }
  if (!missing.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("no column for ", absl::StrJoin(missing, ", "),
                                                   " among (", DescribeColumns(columns),
                                                   "); the columns must include mass x y z vx vy "
                                                   "vz, or be orbital elements such as mass a e"));
  }
  for (const Role first : {Role::kX, Role::kVx}) {
    const Column& x = *by_role[static_cast<int>(first)];
    for (const int axis : {1, 2}) {
      RETURN_IF_ERROR(CheckSameUnit(x, *by_role[static_cast<int>(first) + axis]));
    }
  }
  const Column& x = *by_role[static_cast<int>(Role::kX)];
  const Column* softening = by_role[static_cast<int>(Role::kSoftening)];
  return softening != nullptr ? CheckSameUnit(x, *softening) : absl::OkStatus();
}

bool MentionsAnotherOrder(std::string_view line) {
  std::vector<Role> order;
  for (const absl::string_view word : absl::StrSplit(absl::string_view(line.data(), line.size()),
                                                     absl::ByAnyChar(" \t,;:|/=()[]"))) {
    const std::string name(word);
    if (name.size() < 3) continue;  // As likely a unit or a symbol.
    const Role role = FindRole(name) == Role::kMass ? Role::kMass : FindVector(name);
    if (role != Role::kIgnored && std::ranges::count(order, role) == 0) order.push_back(role);
  }
  return order.size() == 3 && !std::ranges::is_sorted(order);
}

bool IsUnitsRow(std::string_view line) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char c) { return c == ',' || c == ';' || c == '|'; }, ' ');
  int units = 0;
  for (const std::string_view field : SplitFields(spaced, kBlanks)) {
    if (field.empty() || field == "-") continue;
    const bool bracketed = field.size() > 2 &&
                           kOpeningBrackets.find(field[0]) != std::string_view::npos &&
                           absl::ascii_isalpha(field[1]);
    if (!bracketed && !IsUnit(field)) return false;
    ++units;
  }
  return units >= 3;
}

std::string DescribeColumns(const Columns& columns) {
  constexpr size_t kLongest = 120;
  std::string text;
  for (const Column& column : columns) {
    if (!column.name.empty()) absl::StrAppend(&text, text.empty() ? "" : " ", column.name);
  }
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

}  // namespace orrery::formats
