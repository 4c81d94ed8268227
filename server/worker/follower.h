// A follower's side of a job that is split over several devices.
#ifndef ORRERY_SERVER_WORKER_FOLLOWER_H_
#define ORRERY_SERVER_WORKER_FOLLOWER_H_

#include "server/worker/run.h"

namespace orrery::worker {

// Does the leader's tasks until the job is dropped, and so never returns OK.
absl::Status Follow(const protocol::Start& start, Workshop& workshop, Control& control,
                    Exchange& exchange);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_FOLLOWER_H_
