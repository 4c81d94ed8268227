// The worker side of the server's program.
#ifndef ORRERY_SERVER_WORKER_MAIN_H_
#define ORRERY_SERVER_WORKER_MAIN_H_

namespace orrery::worker {

// Returns at once unless the arguments are those of protocol/launch.h. If they are, it does that
// work and ends the process. Call it first in main.
void RunIfWorker(int argc, char** argv);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_MAIN_H_
