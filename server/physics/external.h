// Potentials that are fixed about the origin.
#ifndef ORRERY_SERVER_PHYSICS_EXTERNAL_H_
#define ORRERY_SERVER_PHYSICS_EXTERNAL_H_

#include <cstdint>
#include <span>
#include <vector>

#include "server/physics/state.h"

namespace orrery::physics {

// Potential of kernels/external.cl, member for member, in the job's units.
struct ExternalPotential {
  // A point mass is Hernquist's with no length, and Plummer's is Miyamoto and Nagai's with none.
  enum Shape : int64_t { kHernquist, kNfw, kMiyamotoNagai };

  Shape shape;
  double gm;
  double length;
  double height;
};

// Sets the State's `externals`, which is a valid buffer even for none.
absl::Status SetExternals(State& state, std::span<const ExternalPotential> potentials);

// INVALID_ARGUMENT, naming the body, where the potentials' field at the State's positions is not
// finite.
absl::Status CheckExternalField(State& state);

// Adds that field to `field`, with the same check.
absl::Status AddExternalField(State& state, std::span<Field> field);

// For each body, the time in which the potentials' pull turns through a radian at its pericentre;
// infinite if it does not. Empty if there are no potentials.
absl::StatusOr<std::vector<double>> PassageTimes(State& state, double duration);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_EXTERNAL_H_
