// Time that runs backwards. Every force is the same with the velocities turned round, and a change
// of sign is exact, so such a job is computed forwards between two of these.
#ifndef ORRERY_SERVER_WORKER_REVERSAL_H_
#define ORRERY_SERVER_WORKER_REVERSAL_H_

#include "server/worker/recorder.h"

namespace orrery::worker {

void Reverse(physics::Motion& motion);
// A frame, with all that goes with it.
void Reverse(Snapshot& snapshot);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_REVERSAL_H_
