// The fast multipole method. docs/tree.md says how it works.
#ifndef ORRERY_SERVER_PHYSICS_TREE_TREE_SOLVER_H_
#define ORRERY_SERVER_PHYSICS_TREE_TREE_SOLVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/physics/force_solver.h"
#include "server/physics/tree/tree.h"

namespace orrery::physics {

// The solver keeps a reference to `state`. Each device that shares an evaluation builds the whole
// tree, and computes the field of one run of the sorted bodies: its sums are a Field for each.
absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeTreeSolver(State& state,
                                                                const TreeTuning& tuning,
                                                                PhaseHook hook = {});

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_TREE_SOLVER_H_
