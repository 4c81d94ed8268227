#include "client/formats/text_plain_rows.h"

#include <fast_float/fast_float.h>

#include <array>
#include <charconv>
#include <cmath>

#include "client/formats/text_fields.h"

namespace orrery::formats {

bool AddPlainRow(std::string_view line, const Layout& layout, Snapshot& bodies) {
  const char* next = line.data();
  const char* const end = next + line.size();
  const char separator = layout.separator;
  const auto skip_blanks = [&] {
    while (next < end && (*next == ' ' || (*next == '\t' && separator != '\t'))) ++next;
  };
  const auto taken = [&](auto result) {
    next = result.ptr;
    return result.ec == std::errc();
  };
  std::array<double, static_cast<int>(Role::kIgnored) + 1> values;
  const auto of = [&](Role role) -> double& { return values[static_cast<int>(role)]; };
  of(Role::kSoftening) = 0;
  of(Role::kGravity) = bodies.gravitational_constant;
  int64_t id = 0;
  int32_t type = 0;
  for (const Column& column : layout.columns) {
    const char* const before = next;
    skip_blanks();
    if (&column != layout.columns.data()) {
      if (separator == kBlanks ? next == before : next == end || *next++ != separator) return false;
      skip_blanks();
    }
    const Role role = column.role;
    if (role > Role::kSoftening && role != Role::kGravity && role != Role::kIgnored) return false;
    const bool sound = role == Role::kId     ? taken(std::from_chars(next, end, id))
                       : role == Role::kType ? taken(std::from_chars(next, end, type))
                                             : taken(fast_float::from_chars(next, end, of(role))) &&
                                                   std::isfinite(of(role));
    if (!sound) return false;
  }
  skip_blanks();
  if (next != end || of(Role::kMass) < 0 || of(Role::kSoftening) < 0 ||
      of(Role::kGravity) != bodies.gravitational_constant) {
    return false;
  }
  bodies.mass.push_back(of(Role::kMass));
  for (const Role axis : {Role::kX, Role::kY, Role::kZ}) bodies.position.push_back(of(axis));
  for (const Role axis : {Role::kVx, Role::kVy, Role::kVz}) bodies.velocity.push_back(of(axis));
  if (!bodies.id.empty()) bodies.id.push_back(id);
  if (!bodies.type.empty()) bodies.type.push_back(type);
  if (!bodies.softening.empty()) bodies.softening.push_back(of(Role::kSoftening));
  return true;
}

}  // namespace orrery::formats
