// Stores a new job's bodies as they arrive.
#ifndef ORRERY_SERVER_JOBS_UPLOAD_H_
#define ORRERY_SERVER_JOBS_UPLOAD_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "server/jobs/data_folder.h"
#include "server/jobs/janitor.h"
#include "server/jobs/job_service.h"
#include "server/jobs/record.pb.h"

namespace orrery::jobs {

// Puts a job whose input is durable into the store. Returns another job if the request is a repeat.
using Accept = std::function<absl::StatusOr<v1::Job>(const Record& record, const Origin& origin)>;

// The disk work happens on the caller's thread. `record` has its id; the references must outlive
// the submission.
std::unique_ptr<Submission> BeginUpload(Record record, const Options& options,
                                        const DataFolder& folder, Janitor& janitor, Accept accept);

// The submission of a request that was seen before.
std::unique_ptr<Submission> Repeat(v1::Job job);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_UPLOAD_H_
