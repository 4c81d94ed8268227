// What the names in a header mean.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_COLUMNS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_COLUMNS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/formats/orbit.h"

namespace orrery::formats {

// The first kRequiredRoles must all be present, unless orbital elements stand for the vectors.
enum class Role {
  kMass,
  kX,
  kY,
  kZ,
  kVx,
  kVy,
  kVz,
  kId,
  kType,
  kSoftening,
  kRadius,
  kSystem,
  kAbsorbed,
  kGravity,
  kJacobi,
  kElement,
  kIgnored
};
inline constexpr int kRequiredRoles = 7;

struct Column {
  Role role = Role::kIgnored;
  std::string name;  // As written, without its unit.
  std::string unit;
  Element element = Element::kAxis;  // With Role::kElement.
};
using Columns = std::vector<Column>;

// What one name means; kIgnored if nothing.
Role FindRole(std::string_view name);
// Whether a name of the mass is that of G times it.
bool NamesGm(std::string_view name);
// The role of a vector's first column; kIgnored if `name` is no vector's.
Role FindVector(std::string_view name);

// Reads a header in the way that names the most roles, preferring one with `width` columns. It
// need not be separated as the rows are, and may name whole vectors: "position velocity mass".
Columns ParseHeader(std::string_view line, size_t width);

// How many of the required roles are present, or given by elements.
int CountRequiredRoles(const Columns& columns);

// Refuses a role that is missing or named twice, and axes or softenings in different units.
absl::Status CheckColumns(const Columns& columns);

// Whether prose speaks of masses, positions and velocities, in any order but that.
bool MentionsAnotherOrder(std::string_view line);

// Whether the line holds only units, as some tables have under their header.
bool IsUnitsRow(std::string_view line);

// "mass x y z vx vy vz", for messages.
std::string DescribeColumns(const Columns& columns);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_COLUMNS_H_
