#include "server/physics/hermite/setup.h"

#include <algorithm>
#include <numeric>

namespace orrery::physics {

HermiteTuning DefaultHermiteTuning(const opencl::DeviceInfo& info) {
  if (info.is_cpu) {
    return {.group = 1,
            .width = info.float_width,
            .tasks = 64,
            .groups = 4 * info.compute_units,
            .narrow_work = 4e5,
            .effort = 2e5,
            .block_effort = 8};
  }
  return {.group = 256,
          .width = 1,
          .tasks = 1024,
          .groups = 4 * info.compute_units,
          .narrow_work = 5e4,
          .effort = 8e6,
          .block_effort = 4000};
}

namespace hermite {
namespace {

// With up to so many sources, every term is in float64.
constexpr int kFewSources = 32;

double SpeedUnit(const State& state) {
  return PowerOfTwoBelow(
      std::sqrt(state.gravity.constant * (state.scales.mass / state.scales.length)));
}

int WholeRows(int count) { return (count + kSlotsAbreast - 1) / kSlotsAbreast * kSlotsAbreast; }

}  // namespace

double LongestStep(const State& state, const HermiteOptions& options) {
  // A fraction of a crossing time, unless that alone would force thousands of steps.
  const double duration = options.span.end - options.span.start;
  return options.longest_step.value_or(PowerOfTwoBelow(
      std::clamp(state.scales.length / SpeedUnit(state), duration / 1024, duration)));
}

Setup MakeSetup(const State& state, const HermiteOptions& options, const HermiteTuning& tuning) {
  const double length = state.scales.length;
  const double speed = SpeedUnit(state);
  const double gravity = state.gravity.constant / length / speed / speed;
  const double softening = state.gravity.softening / length;
  const double gm = gravity * std::accumulate(options.masses.begin(), options.masses.end(), 0.0);
  const int massive = state.count - static_cast<int>(std::ranges::count(options.masses, 0.0));
  const int sources = WholeRows(massive);
  // It falls with eta as the error of a step does.
  const double isolation = std::min(1e-4, options.eta * options.eta / 16);
  return {.length = length,
          .speed = speed,
          .gravity = gravity,
          .tick = std::ldexp(LongestStep(state, options) * speed / length, -kDeepest),
          .eta = options.eta,
          .softening2 = softening * softening,
          // Wider than any hard binary, yet with about one other body in it.
          .reach = massive <= kFewSources ? 1e14 : 8 / std::sqrt(massive),
          .depth = gm > 0 ? gm / 4 : 1,
          .isolation = isolation,
          .margin = 0.5 / std::cbrt(isolation),
          .narrow_work = tuning.narrow_work,
          .count = state.count,
          .massive = massive,
          .sources = sources,
          .slots = sources + WholeRows(state.count - massive),
          .potentials = state.external_count,
          .tasks = tuning.tasks};
}

std::vector<int32_t> Origins(const Setup& setup, std::span<const double> masses) {
  std::vector<int32_t> origins(setup.slots, -1);
  int massive = 0;
  int massless = setup.sources;
  for (int body = 0; body < setup.count; ++body) {
    origins[masses[body] != 0 ? massive++ : massless++] = body;
  }
  return origins;
}

}  // namespace hermite
}  // namespace orrery::physics
