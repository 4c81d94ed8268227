// What makes a seeded model valid.
#ifndef ORRERY_SERVER_API_MODEL_RULES_H_
#define ORRERY_SERVER_API_MODEL_RULES_H_

#include "absl/status/status.h"
#include "orrery/v1/job.pb.h"
#include "server/api/limits.h"

namespace orrery::api {

// `spec` has a model, and its defaults filled in. An option of another kind is refused.
absl::Status CheckModel(const v1::JobSpec& spec, const Limits& limits);

// Whether the job's physics, which is valid, suits the model's bodies.
absl::Status CheckModelPhysics(const v1::JobSpec& spec);

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_MODEL_RULES_H_
