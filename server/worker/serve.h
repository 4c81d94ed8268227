// A worker's main loop.
#ifndef ORRERY_SERVER_WORKER_SERVE_H_
#define ORRERY_SERVER_WORKER_SERVE_H_

#include "server/worker/run.h"

namespace orrery::worker {

// Gives each job a thread, passes it its commands, and sends the heartbeat. Ends the process when
// the socket closes.
[[noreturn]] void Serve(int socket, Workshop& workshop);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SERVE_H_
