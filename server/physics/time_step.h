// Chooses a fixed step from the initial state.
#ifndef ORRERY_SERVER_PHYSICS_TIME_STEP_H_
#define ORRERY_SERVER_PHYSICS_TIME_STEP_H_

#include <optional>
#include <span>

#include "server/physics/bodies.h"
#include "server/physics/scales.h"

namespace orrery::physics {

// A step of 1, 2 or 5 times a power of ten that resolves each body's fall in the mean field, and
// the closest approach of the tightest pairs. It cannot foresee later encounters. `softenings` is
// empty unless bodies have their own, and `passages`, of PassageTimes, unless there are external
// potentials.
double ChooseTimeStep(BodiesView bodies, std::span<const Field> field, const Gravity& gravity,
                      std::span<const double> softenings, std::optional<double> virial_ratio,
                      double duration, std::span<const double> passages = {});

// The longest of individual steps, likewise rounded: it resolves the median body's fall and
// passage.
double ChooseLongestStep(std::span<const Field> field, std::optional<double> virial_ratio,
                         double duration, std::span<const double> passages = {});

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TIME_STEP_H_
