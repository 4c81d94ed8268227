// Direct summation, each pair once. docs/physics.md says how it stays accurate.
#ifndef ORRERY_SERVER_PHYSICS_DIRECT_SOLVER_H_
#define ORRERY_SERVER_PHYSICS_DIRECT_SOLVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/physics/force_solver.h"
#include "server/physics/state.h"
#include "server/physics/tuning.h"

namespace orrery::physics {

// The most that TakeSums and AddSums move.
size_t DirectSumBytes(size_t count, Precision precision);

// The solver keeps a reference to `state`.
absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeDirectSolver(State& state, Precision precision,
                                                                  const Tuning& tuning);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_DIRECT_SOLVER_H_
