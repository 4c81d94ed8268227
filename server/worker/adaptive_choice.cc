#include "server/worker/adaptive_choice.h"

#include "server/worker/assembly.h"

namespace orrery::worker {

absl::StatusOr<std::unique_ptr<physics::AdaptiveIntegrator>> MakeAdaptiveIntegrator(
    [[maybe_unused]] const protocol::Start& start, [[maybe_unused]] const Identities& identities,
    [[maybe_unused]] const physics::Motion& motion, [[maybe_unused]] physics::State& state) {
  return absl::UnimplementedError("this server lacks that integrator; use leapfrog or yoshida4");
}

}  // namespace orrery::worker
