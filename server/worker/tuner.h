// Finds and stores a device's tunings. It loads the drivers, so it is not for a process that
// serves.
#ifndef ORRERY_SERVER_WORKER_TUNER_H_
#define ORRERY_SERVER_WORKER_TUNER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace orrery::worker {

// Tunes one of each type among these devices, for systems of up to `most_bodies`, and prints what
// it finds. Each type is stored when it is done.
absl::Status Tune(const std::vector<std::string>& device_ids, int most_bodies);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_TUNER_H_
