#include "server/physics/coincidence.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

size_t FirstNotFinite(std::span<const Field> field) {
  const auto bad = std::ranges::find_if(field, [](const Field& at) {
    return !IsFinite(at.acceleration) || !std::isfinite(at.potential);
  });
  return bad - field.begin();
}

}  // namespace

absl::Status CheckCoincidence(BodiesView bodies, std::span<const int64_t> ids,
                              std::span<const Field> field) {
  const size_t i = FirstNotFinite(field);
  if (i == field.size()) return absl::OkStatus();
  const std::vector<Vector>& positions = bodies.motion.position;
  for (size_t j = 0; j < positions.size(); ++j) {
    if (j == i || positions[j] != positions[i] || bodies.mass[j] == 0) continue;
    const auto [first, second] = std::minmax(i, j);
    const bool named = !ids.empty() && ids[i] != ids[j];
    return absl::InvalidArgumentError(
        absl::StrCat("bodies ", first, " and ", second, " (counting from 0",
                     named ? absl::StrCat("; ids ", ids[first], " and ", ids[second]) : "",
                     ") are coincident, both at (", absl::StrJoin(positions[i], ", "),
                     "), so the force between them is infinite; remove one, or set --softening"));
  }
  return absl::OkStatus();
}

absl::Status CheckInitialField(BodiesView bodies, std::span<const int64_t> ids,
                               std::span<const Field> field) {
  const size_t i = FirstNotFinite(field);
  if (i == field.size()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckCoincidence(bodies, ids, field));
  return absl::InvalidArgumentError(
      absl::StrCat("the force on body ", i,
                   " (counting from 0) is not finite in float64; check the units and G, or set "
                   "--softening if another body is almost at the same place"));
}

}  // namespace orrery::physics
