// Which of a job's wishes its integrator can meet.
#ifndef ORRERY_SERVER_API_METHOD_RULES_H_
#define ORRERY_SERVER_API_METHOD_RULES_H_

#include "absl/status/status.h"
#include "orrery/v1/job.pb.h"

namespace orrery::api {

// `spec` has its defaults filled in. An error names the field, and an integrator that would do.
absl::Status CheckMethod(const v1::JobSpec& spec);

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_METHOD_RULES_H_
