// Direct summation over the bodies with mass alone.
#ifndef ORRERY_SERVER_PHYSICS_TEST_PARTICLE_SOLVER_H_
#define ORRERY_SERVER_PHYSICS_TEST_PARTICLE_SOLVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/physics/force_solver.h"
#include "server/physics/state.h"

namespace orrery::physics {

// Of an evaluation with `sources` bodies that have mass, in direct interactions.
double TestParticleWork(int count, int sources);

// It computes in float64, and keeps a reference to `state`. While it is quicker than the direct
// solver, it takes less memory too.
// Bodies under `least_mass` count as massless.
absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeTestParticleSolver(State& state,
                                                                        double least_mass = 0);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TEST_PARTICLE_SOLVER_H_
