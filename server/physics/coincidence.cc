#include "server/physics/coincidence.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace orrery::physics {

absl::Status CheckInitialField(BodiesView bodies, std::span<const int64_t> ids,
                               std::span<const Field> field) {
  const auto bad = std::ranges::find_if(field, [](const Field& at) {
    return !IsFinite(at.acceleration) || !std::isfinite(at.potential);
  });
  if (bad == field.end()) return absl::OkStatus();

  const size_t i = bad - field.begin();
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
  return absl::InvalidArgumentError(
      absl::StrCat("the force on body ", i,
                   " (counting from 0) is not finite in float64; check the units and G, or set "
                   "--softening if another body is almost at the same place"));
}

}  // namespace orrery::physics
