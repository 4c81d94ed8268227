// The seeded Plummer sphere.
#ifndef ORRERY_SERVER_PHYSICS_PLUMMER_H_
#define ORRERY_SERVER_PHYSICS_PLUMMER_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "server/opencl/device.h"
#include "server/physics/bodies.h"

namespace orrery::physics {

// Equal masses in Henon units (G = M = 1, K = 1/4, W = -1/2), with the centre of mass at rest at
// the origin. They are made on the device, and a seed gives the same bits on every one. `pause` is
// called now and then, and its error ends the work.
absl::StatusOr<Bodies> MakePlummer(opencl::Device& device, int count, uint64_t seed,
                                   const std::function<absl::Status()>& pause);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PLUMMER_H_
