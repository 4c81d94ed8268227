// The life of the serving process.
#ifndef ORRERY_SERVER_MAIN_SERVE_H_
#define ORRERY_SERVER_MAIN_SERVE_H_

#include "absl/status/status.h"
#include "server/main/settings.h"

namespace orrery::server {

// Puts the parts together, and serves until asked to stop. Wrong settings are INVALID_ARGUMENT.
// Call it once.
absl::Status Serve(const Settings& settings);

}  // namespace orrery::server

#endif  // ORRERY_SERVER_MAIN_SERVE_H_
