// Decides a convoy's rounds: their kernel, their company and their length. None of it changes a
// bit.
#ifndef ORRERY_SERVER_PHYSICS_ROUND_PLANNER_H_
#define ORRERY_SERVER_PHYSICS_ROUND_PLANNER_H_

#include <optional>

#include "server/physics/convoy_kernels.h"

namespace orrery::physics {

class RoundPlanner {
 public:
  using Kind = ConvoyKernels::Kind;

  struct Round {
    Kind kind;
    int systems;  // The first so many of those that wait.
    int evaluations;
  };

  // The `tested` kind of kernel steps all that it can. `info` must outlive the planner.
  RoundPlanner(const opencl::DeviceInfo& info, std::optional<Kind> tested)
      : info_(info), tested_(tested) {}

  // `budget` is the interactions in a batch of the Throttle.
  Round Plan(RoundShape waiting, double budget);
  // How long the last round took to come half way.
  void Waited(double seconds);

  // For a round that is not packed. Any thread may ask.
  Kind UnpackedKind(const RoundShape& shape) const;

 private:
  bool Fills(const RoundShape& shape) const;
  int PackedSystems(RoundShape waiting) const;

  const opencl::DeviceInfo& info_;
  const std::optional<Kind> tested_;
  double slowdown_ = 1;  // Against the usual speed, as when many sums need float64.
  bool packed_ = false;  // The last round.
  double seconds_to_spread_ = 0;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_ROUND_PLANNER_H_
