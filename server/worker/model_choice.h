// Makes the model that a job asks for. A new one gets its lines here.
#ifndef ORRERY_SERVER_WORKER_MODEL_CHOICE_H_
#define ORRERY_SERVER_WORKER_MODEL_CHOICE_H_

#include "absl/status/statusor.h"
#include "orrery/v1/job.pb.h"
#include "server/opencl/device.h"
#include "server/worker/stored_bodies.h"

namespace orrery::worker {

// `spec` has been validated. Sets the masses of `identities`, and the types of a galaxy.
absl::StatusOr<physics::Motion> MakeModel(opencl::Device& device, const v1::JobSpec& spec,
                                          const BetweenChunks& between, Identities& identities);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_MODEL_CHOICE_H_
