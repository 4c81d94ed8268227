// Whether a job's physics and its bodies together give every body one fit softening.
#ifndef ORRERY_SERVER_API_SOFTENING_RULES_H_
#define ORRERY_SERVER_API_SOFTENING_RULES_H_

#include "absl/status/status.h"
#include "orrery/v1/bodies.pb.h"
#include "orrery/v1/job.pb.h"

namespace orrery::api {

// `chunk` is as BodyIntake passes it on; for a model it is empty.
absl::Status CheckSoftenings(const v1::Physics& physics, const v1::Bodies& chunk);

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_SOFTENING_RULES_H_
