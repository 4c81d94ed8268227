// Draws a seeded model on a device.
#ifndef ORRERY_SERVER_PHYSICS_MODELS_MODEL_H_
#define ORRERY_SERVER_PHYSICS_MODELS_MODEL_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/opencl/device.h"
#include "server/physics/models/component.h"

namespace orrery::physics {

// With G = 1 and a total mass of 1, and then scaled.
struct Model {
  enum class Energies {
    kAsDrawn,
    kHenon,   // A sphere is scaled to K = 1/4 and W = -1/2.
    kVirial,  // The speeds are scaled to `virial_ratio`.
  };

  std::vector<Component> components;  // None is empty.
  uint64_t seed = 0;
  bool kroupa = false;  // Rather than equal masses in each component.
  Energies energies = Energies::kAsDrawn;
  double virial_ratio = 1;
  double mean_inverse_distance = 0;  // For kVirial: between two points of the shape.

  double mass = 1;
  double length = 1;
  double speed = 1;
};

// The components' bodies in turn, with the centre of mass at rest at the origin. A model gives the
// same bits on every device. `pause` is called now and then, and its error ends the work.
absl::StatusOr<Bodies> DrawModel(opencl::Device& device, const Model& model,
                                 const std::function<absl::Status()>& pause);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_MODELS_MODEL_H_
