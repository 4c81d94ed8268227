// Explains a first force evaluation that is not finite.
#ifndef ORRERY_SERVER_PHYSICS_COINCIDENCE_H_
#define ORRERY_SERVER_PHYSICS_COINCIDENCE_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "server/physics/bodies.h"

namespace orrery::physics {

// OK if the whole field is finite. Otherwise INVALID_ARGUMENT, naming the first body at fault and
// any that lies at the same place. `ids` may be empty.
absl::Status CheckInitialField(BodiesView bodies, std::span<const int64_t> ids,
                               std::span<const Field> field);

// The same, but OK also if that body coincides with none.
absl::Status CheckCoincidence(BodiesView bodies, std::span<const int64_t> ids,
                              std::span<const Field> field);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_COINCIDENCE_H_
