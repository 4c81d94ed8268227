#include "server/physics/external.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr int kProbedBodies = 1 << 16;  // At once.

// Runs a kernel of external_probe.cl, and gives `take` each body's number and result.
template <typename Result, typename Take, typename... Arguments>
absl::Status Probe(State& state, const char* name, Take take, const Arguments&... arguments) {
  if (state.external_count == 0) return absl::OkStatus();
  opencl::Device& device = state.device;
  ASSIGN_OR_RETURN(
      opencl::Kernel kernel,
      device.programs().AcquireKernel(Float64Program("external_probe.cl", device.info()), name));
  std::vector<Result> results(std::min(state.count, kProbedBodies));
  ASSIGN_OR_RETURN(const opencl::Buffer buffer,
                   device.pool().Acquire(opencl::Bytes(results).size()));
  for (int first = 0, end = 0; first < state.count; first = end) {
    end = first + std::min(state.count - first, kProbedBodies);
    results.resize(end - first);
    RETURN_IF_ERROR(device.queues().Launch(kernel, opencl::Grid::Over(end - first),
                                           *state.externals, state.external_count, *state.position,
                                           *state.velocity, first, end, arguments..., *buffer));
    RETURN_IF_ERROR(device.transfer().Download(buffer, opencl::WritableBytes(results)));
    for (int i = first; i < end; ++i) RETURN_IF_ERROR(take(i, results[i - first]));
    RETURN_IF_ERROR(state.throttle.Idle());
  }
  return absl::OkStatus();
}

absl::Status CheckFiniteAt(int body, const Field& external) {
  if (IsFinite(external.acceleration) && std::isfinite(external.potential)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the external force on body ", body,
      " (counting from 0) is not finite in float64; if it lies on a point mass at the origin, "
      "move it or use a Plummer potential, and otherwise check the units"));
}

}  // namespace

absl::Status SetExternals(State& state, std::span<const ExternalPotential> potentials) {
  state.external_count = static_cast<int>(potentials.size());
  if (potentials.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(state.externals, state.device.pool().Acquire(potentials.size_bytes()));
  return state.device.transfer().Upload(opencl::Bytes(potentials), state.externals);
}

absl::Status CheckExternalField(State& state) {
  return Probe<Field>(state, "external_fields", CheckFiniteAt);
}

absl::Status AddExternalField(State& state, std::span<Field> field) {
  return Probe<Field>(state, "external_fields", [&](int i, const Field& external) {
    RETURN_IF_ERROR(CheckFiniteAt(i, external));
    field[i] = {field[i].acceleration + external.acceleration,
                field[i].potential + external.potential};
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<double>> PassageTimes(State& state, double duration) {
  std::vector<double> times;
  const auto keep = [&](int /*body*/, double time) {
    times.push_back(time);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Probe<double>(state, "passage_times", keep, duration));
  return times;
}

}  // namespace orrery::physics
