// Fourth-order Hermite on individual block steps, with regularised pairs; see docs/clusters.md.
#ifndef ORRERY_SERVER_PHYSICS_HERMITE_HERMITE_H_
#define ORRERY_SERVER_PHYSICS_HERMITE_HERMITE_H_

#include <memory>
#include <optional>
#include <span>

#include "server/physics/adaptive.h"
#include "server/physics/force_solver.h"

namespace orrery::physics {

struct HermiteOptions {
  Span span;
  double eta = 0;
  std::optional<double> longest_step;
  Precision precision = Precision::kMixed;
  std::span<const double> masses;
  std::span<const int64_t> ids;  // For messages; it may be empty, and outlives the integrator.
};

// The shape of the kernels. The first three decide the last bits, and depend on the kind of device
// alone.
struct HermiteTuning {
  int group;  // Work-items a work-group: a power of two.
  int width;  // Of vectors of float32.
  int tasks;  // Sources are split among work-groups until a block has so many.
  int groups;
  double narrow_work;  // One work-group takes blocks of up to so many interactions by itself.
  // A batch of launches ends after so many steps of bodies, if its interactions do not end it.
  double effort;
  double block_effort;  // What a block costs by itself, in those.
};

HermiteTuning DefaultHermiteTuning(const opencl::DeviceInfo& info);

absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeHermite(State& state,
                                                                const HermiteOptions& options,
                                                                const HermiteTuning& tuning);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_HERMITE_HERMITE_H_
