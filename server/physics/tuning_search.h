// Looks for the quickest shape of the direct sum's kernel. Pure policy: the caller measures.
#ifndef ORRERY_SERVER_PHYSICS_TUNING_SEARCH_H_
#define ORRERY_SERVER_PHYSICS_TUNING_SEARCH_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/physics/tuning.h"

namespace orrery::physics {

// The numbers of bodies that are worth a tuning of their own, in rising order.
std::vector<int> TunedSizes(bool cpu);

struct SearchOutcome {
  Tuning best;
  double first_speed = 0;
  double best_speed = 0;
  int tried = 0;
  std::vector<absl::Status> refusals;
};

// Changes one value at a time, from `first` on, while that gains more than noise would. `measure`
// gives a speed, or an error for a tuning that fails or is wrong; only `first` must not.
absl::StatusOr<SearchOutcome> SearchTuning(
    const Tuning& first, int count, bool limits_registers,
    absl::FunctionRef<absl::StatusOr<double>(const Tuning&)> measure);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TUNING_SEARCH_H_
