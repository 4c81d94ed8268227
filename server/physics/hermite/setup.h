// The numbers that a Hermite job fixes at its start. Pure functions.
#ifndef ORRERY_SERVER_PHYSICS_HERMITE_SETUP_H_
#define ORRERY_SERVER_PHYSICS_HERMITE_SETUP_H_

#include <vector>

#include "server/physics/hermite/hermite.h"
#include "server/physics/hermite/layout.h"

namespace orrery::physics::hermite {

// In the job's units.
double LongestStep(const State& state, const HermiteOptions& options);

Setup MakeSetup(const State& state, const HermiteOptions& options, const HermiteTuning& tuning);

// The body in each slot, or -1.
std::vector<int32_t> Origins(const Setup& setup, std::span<const double> masses);

}  // namespace orrery::physics::hermite

#endif  // ORRERY_SERVER_PHYSICS_HERMITE_SETUP_H_
