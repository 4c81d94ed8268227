// How much room the frames of a job take. Pure functions; sizes are upper bounds.
#ifndef ORRERY_SERVER_JOBS_OUTPUT_H_
#define ORRERY_SERVER_JOBS_OUTPUT_H_

#include <cstdint>

#include "server/jobs/record.pb.h"

namespace orrery::jobs {

int64_t FrameBytes(const v1::Job& job);

// All its frames, whatever its limit. A double, since a request can ask for more than 2^63 bytes.
double WholeOutputBytes(const v1::Job& job);

// The index of the first frame that would pass the job's limit or the server's.
int64_t FrameLimit(const v1::Job& job, int64_t max_output_bytes);

// What counts against its user's quota: what it holds, and what it is still allowed to write.
int64_t ChargedBytes(const Record& record);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_OUTPUT_H_
