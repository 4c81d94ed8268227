// Whether there is room for a job.
#ifndef ORRERY_SERVER_JOBS_ADMISSION_H_
#define ORRERY_SERVER_JOBS_ADMISSION_H_

#include <cstdint>

#include "absl/status/status.h"
#include "server/jobs/job_service.h"
#include "server/jobs/options.h"
#include "server/jobs/store.h"

namespace orrery::jobs {

// What the server and the job's user have at present.
struct Room {
  int64_t free_disk_bytes = 0;
  bool disk_full = false;
  Quota quota;
  Tallies usage;
};

// Checks a job, as it would be queued, against the output limit, the disk and the quotas. `before`
// is the job as it is stored, or null for a new one. `stored_bytes` of it are on the disk already.
// A pure function.
absl::Status Admit(const Record& record, const Record* before, int64_t stored_bytes,
                   const Room& room, const Options& options);

// RESOURCE_EXHAUSTED if writing `bytes` more would leave less than the server keeps free.
absl::Status CheckDisk(int64_t bytes, int64_t free_bytes, const Options& options);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_ADMISSION_H_
