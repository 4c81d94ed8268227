// Turns a job's external potentials into the shapes that the kernels know.
#ifndef ORRERY_SERVER_WORKER_POTENTIALS_H_
#define ORRERY_SERVER_WORKER_POTENTIALS_H_

#include <vector>

#include "orrery/v1/physics.pb.h"
#include "server/physics/external.h"

namespace orrery::worker {

// `physics` has been validated. A preset gives several.
std::vector<physics::ExternalPotential> ExternalsOf(const v1::Physics& physics);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_POTENTIALS_H_
