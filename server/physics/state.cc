#include "server/physics/state.h"

#include <algorithm>

#include "base/status_macros.h"

namespace orrery::physics {

absl::StatusOr<std::unique_ptr<State>> State::Create(opencl::Device& device, Throttle& throttle,
                                                     std::span<const double> masses,
                                                     const Scales& scales, const Gravity& gravity) {
  const size_t count = masses.size();
  std::unique_ptr<State> state(
      new State{device, throttle, static_cast<int>(count), scales, gravity});
  opencl::BufferPool& pool = device.pool();
  ASSIGN_OR_RETURN(state->mass, pool.Acquire(count * sizeof(double)));
  ASSIGN_OR_RETURN(state->position, pool.Acquire(count * sizeof(Vector)));
  ASSIGN_OR_RETURN(state->velocity, pool.Acquire(count * sizeof(Vector)));
  ASSIGN_OR_RETURN(state->field, pool.Acquire((count + 31) * sizeof(Field)));
  ASSIGN_OR_RETURN(state->fault, pool.AcquireZeros(sizeof(int64_t)));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(masses), state->mass));
  return state;
}

int GroupSize(const opencl::DeviceInfo& info) { return info.is_cpu ? 1 : 256; }

opencl::ProgramKey Float64Program(const std::string& file, const opencl::DeviceInfo& info) {
  return {file,
          {{"REAL_BITS", 64},
           {"WIDTH", std::max(1, info.float_width / 2)},
           {"GROUP", GroupSize(info)}}};
}

}  // namespace orrery::physics
