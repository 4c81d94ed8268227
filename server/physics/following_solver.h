// Keeps the direct sum's centre on a system that an external potential carries off a straight
// course.
#ifndef ORRERY_SERVER_PHYSICS_FOLLOWING_SOLVER_H_
#define ORRERY_SERVER_PHYSICS_FOLLOWING_SOLVER_H_

#include <memory>

#include "server/physics/force_solver.h"
#include "server/physics/state.h"

namespace orrery::physics {

// Gives each evaluation of `solver` a centre from the positions, at the cost of a wait. Far from
// the centre every body's sum would need repair.
std::unique_ptr<ForceSolver> MakeFollowingSolver(State& state, std::unique_ptr<ForceSolver> solver);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_FOLLOWING_SOLVER_H_
