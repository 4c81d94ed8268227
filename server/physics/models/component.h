// A part of a model that one kernel draws.
#ifndef ORRERY_SERVER_PHYSICS_MODELS_COMPONENT_H_
#define ORRERY_SERVER_PHYSICS_MODELS_COMPONENT_H_

#include <array>
#include <cstdint>
#include <vector>

#include "server/opencl/program_cache.h"
#include "server/physics/bodies.h"

namespace orrery::physics {

// Placement of kernels/models/draw.cl, member for member: factors, a tilt about the x axis, and
// then offsets.
struct Placement {
  double mass = 1;  // Of a body, relative to those of other components.
  double length = 1;
  double speed = 1;
  double cosine = 1;
  double sine = 0;
  Vector position = {};
  Vector velocity = {};
};

using ModelTable = std::vector<std::array<double, 4>>;

struct Component {
  opencl::ProgramKey shape;  // A file of kernels/models, and its own defines.
  int count = 0;
  ModelTable table;
  Placement placement;
  int32_t type = 0;  // 0 in a model without types.
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_MODELS_COMPONENT_H_
