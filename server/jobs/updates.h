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

// Estimates the running time that a job still needs from its pace in one attempt.
class Pace {
 public:
  // Call it with each new progress. The first one only marks the start, which leaves out the time
  // spent loading.
  void Estimate(v1::Job& job);

 private:
  bool started_ = false;
  double first_fraction_ = 0;
  double first_seconds_ = 0;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_UPDATES_H_
