// The whole life of a job in a worker, from Start to Ended.
#ifndef ORRERY_SERVER_WORKER_ATTEMPT_H_
#define ORRERY_SERVER_WORKER_ATTEMPT_H_

#include "server/worker/mailbox.h"
#include "server/worker/run.h"

namespace orrery::worker {

// Blocks until the job has ended and freed its buffers, and returns its last report, unsent. If
// the device fails, it ends the process instead.
protocol::JobUpdate Attempt(protocol::Start start, Mailbox& mailbox, Workshop& workshop);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_ATTEMPT_H_
