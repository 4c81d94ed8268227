// What makes an external potential valid.
#ifndef ORRERY_SERVER_API_POTENTIAL_RULES_H_
#define ORRERY_SERVER_API_POTENTIAL_RULES_H_

#include "absl/status/status.h"
#include "orrery/v1/physics.pb.h"

namespace orrery::api {

// Each potential must have the values of its shape, and no others. `physics` has its defaults.
absl::Status CheckPotentials(const v1::Physics& physics);

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_POTENTIAL_RULES_H_
