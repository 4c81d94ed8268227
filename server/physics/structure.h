// The centre, Lagrangian radii and bound mass of a system.
#ifndef ORRERY_SERVER_PHYSICS_STRUCTURE_H_
#define ORRERY_SERVER_PHYSICS_STRUCTURE_H_

#include <array>

#include "absl/status/statusor.h"
#include "server/physics/state.h"

namespace orrery::physics {

inline constexpr std::array kMassFractions = {0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9};

// All zeros for a system without mass.
struct Structure {
  Vector centre = {};
  // The least radius that holds each of kMassFractions: the distance of some body.
  std::array<double, kMassFractions.size()> radii = {};
  double bound_mass = 0;
};

// Of a finite State whose field holds the potential. `bodies` is a copy of it, of which a small
// sample says where to look for the centre. The sums are on the device, and repeat bit for bit.
// `pause` is called between passes over the bodies, and its error ends the work.
absl::StatusOr<Structure> MeasureStructure(State& state, BodiesView bodies,
                                           const Throttle::Pause& pause);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_STRUCTURE_H_
