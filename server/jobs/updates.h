// What a start and a worker's news do to a job's record. Pure functions.
#ifndef ORRERY_SERVER_JOBS_UPDATES_H_
#define ORRERY_SERVER_JOBS_UPDATES_H_

#include <vector>

#include "absl/status/status.h"
#include "server/jobs/record.pb.h"

namespace orrery::jobs {

// Begins a new attempt on `devices`, the leader first.
void ApplyStart(Record& record, const std::vector<v1::Device>& devices, bool machine_has_gpu);

// An error if no sound worker could have sent this update.
absl::Status CheckUpdate(const Record& record, const protocol::JobUpdate& update);

// All of a checked update but its outcome.
void ApplyUpdate(Record& record, const protocol::JobUpdate& update);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_UPDATES_H_
