#include "server/physics/state.h"

#include <algorithm>
#include <cmath>

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

std::vector<double> Classes(std::span<const double> softenings) {
  constexpr size_t kMaxClasses = 8;
  std::vector<double> classes;
  for (const double softening : softenings) {
    const auto at = std::ranges::lower_bound(classes, softening);
    if (at != classes.end() && *at == softening) continue;
    if (classes.size() == kMaxClasses) return {};
    classes.insert(at, softening);
  }
  return classes;
}

std::optional<double> DominantMass(std::span<const double> masses, const Scales& scales) {
  constexpr double kMostBodies = 32;
  constexpr double kLeastTimesTheMean = 16;
  double total = 0;
  for (const double mass : masses) total += mass / scales.mass;
  const double share = std::max(1 / kMostBodies, kLeastTimesTheMean / std::ssize(masses));
  if (!std::isnormal(total)) return std::nullopt;
  const double least = std::ldexp(scales.mass, std::ilogb(share * total) + 1);
  return std::ranges::max(masses) >= least ? std::optional(least) : std::nullopt;
}

}  // namespace

bool AreEqual(std::span<const double> masses) {
  return !masses.empty() && masses[0] > 0 &&
         std::ranges::count(masses, masses[0]) == std::ssize(masses);
}

absl::StatusOr<std::unique_ptr<State>> State::Create(opencl::Device& device, Throttle& throttle,
                                                     std::span<const double> masses,
                                                     const Scales& scales, const Gravity& gravity,
                                                     std::span<const double> softenings) {
  const size_t count = masses.size();
  std::unique_ptr<State> state(new State{device, throttle, static_cast<int>(count), scales, gravity,
                                         !softenings.empty(), Classes(softenings), AreEqual(masses),
                                         DominantMass(masses, scales)});
  opencl::BufferPool& pool = device.pool();
  ASSIGN_OR_RETURN(state->mass, pool.Acquire(masses.size_bytes() + softenings.size_bytes()));
  ASSIGN_OR_RETURN(state->position, pool.Acquire(count * sizeof(Vector)));
  ASSIGN_OR_RETURN(state->velocity, pool.Acquire(count * sizeof(Vector)));
  ASSIGN_OR_RETURN(state->field, pool.Acquire((count + 31) * sizeof(Field)));
  ASSIGN_OR_RETURN(state->fault, pool.AcquireZeros(sizeof(int64_t)));
  state->externals = state->fault;  // Never read while there are none.
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(masses), state->mass));
  if (state->own_softening) {
    RETURN_IF_ERROR(
        device.transfer().Upload(opencl::Bytes(softenings), state->mass, masses.size_bytes()));
  }
  return state;
}

int GroupSize(const opencl::DeviceInfo& info) { return info.is_cpu ? 1 : 256; }

opencl::ProgramKey Float64Program(const std::string& file, const opencl::DeviceInfo& info) {
  return {file,
          {{"REAL_BITS", 64},
           {"WIDTH", std::max(1, info.float_width / 2)},
           {"GROUP", GroupSize(info)}}};
}

opencl::ProgramKey WithSoftening(opencl::ProgramKey key, const State& state) {
  if (state.gravity.spline) key.defines["SPLINE"] = 1;
  if (state.own_softening) key.defines["OWN_SOFTENING"] = 1;
  return key;
}

opencl::ProgramKey WithExternals(opencl::ProgramKey key, const State& state) {
  if (state.external_count > 0) key.defines["EXTERNALS"] = 1;
  return key;
}

}  // namespace orrery::physics
