// What a job's first start tells its user of how it will be computed.
#ifndef ORRERY_SERVER_WORKER_METHOD_H_
#define ORRERY_SERVER_WORKER_METHOD_H_

#include "server/physics/simulation.h"
#include "server/worker/assembly.h"
#include "server/worker/solver_choice.h"

namespace orrery::worker {

// `simulation` has just loaded `motion` into `state`. INVALID_ARGUMENT if the bodies cannot be
// integrated.
absl::StatusOr<v1::Method> MakeMethod(const v1::JobSpec& spec, const Identities& identities,
                                      const physics::Motion& motion, const Law& law,
                                      const SolverChoice& choice, physics::State& state,
                                      physics::Simulation& simulation);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_METHOD_H_
