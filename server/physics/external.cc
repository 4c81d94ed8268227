#include "server/physics/external.h"

#include "base/status_macros.h"

namespace orrery::physics {

absl::Status SetExternals(State& state, std::span<const ExternalPotential> potentials) {
  state.external_count = static_cast<int>(potentials.size());
  if (potentials.empty()) {
    state.externals = state.fault;  // Never read.
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(state.externals, state.device.pool().Acquire(potentials.size_bytes()));
  return state.device.transfer().Upload(opencl::Bytes(potentials), state.externals);
}

}  // namespace orrery::physics
