// How the process learns that it should stop.
#ifndef ORRERY_SERVER_MAIN_STOP_REQUEST_H_
#define ORRERY_SERVER_MAIN_STOP_REQUEST_H_

#include <functional>

#include "absl/status/status.h"

namespace orrery::server {

// Calls `on_stop` once, on a thread of its own, at SIGTERM, SIGHUP or SIGINT; a second SIGINT kills
// the process. For a private server, the end of stdin takes the place of SIGINT, which is meant for
// its client. Call it once.
absl::Status OnStopRequest(bool is_private, std::function<void()> on_stop);

}  // namespace orrery::server

#endif  // ORRERY_SERVER_MAIN_STOP_REQUEST_H_
