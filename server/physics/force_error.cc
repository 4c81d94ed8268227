#include "server/physics/force_error.h"

#include <algorithm>
#include <random>

#include "base/status_macros.h"
#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

// A one-sided pair in float64 takes about as long as this many direct interactions.
constexpr double kPairWork = 4;
// Where a force is under this share of the median, it is zero but for rounding.
constexpr double kNoForce = 1e-9;

// Without squares that could overflow.
double Size(const Vector& v) { return IsFinite(v) ? std::hypot(v[0], v[1], v[2]) : INFINITY; }

}  // namespace

std::vector<int> SampleBodies(int count, int samples) {
  samples = std::min(samples, count);
  std::mt19937 random;
  std::vector<int> bodies;
  for (int64_t run = 0; run < samples; ++run) {
    const int64_t first = run * count / samples;
    bodies.push_back(first + random() % ((run + 1) * count / samples - first));
  }
  return bodies;
}

absl::StatusOr<std::vector<SampledField>> SampleField(State& state, std::vector<int> bodies) {
  opencl::Device& device = state.device;
  const int samples = static_cast<int>(bodies.size());
  // Launches do not follow the throttle's budget, as the order of the sum must not.
  const bool cpu = device.info().is_cpu;
  const int slabs = cpu ? 16 : 128;
  const int launch_pairs = cpu ? 1 << 23 : 1 << 27;  // A slab.
  const int slab_length = std::min((state.count - 1) / slabs + 1, launch_pairs / samples + 1);

  const opencl::ProgramKey key = WithSoftening(Float64Program("sample.cl", device.info()), state);
  ASSIGN_OR_RETURN(opencl::Kernel sum, device.programs().AcquireKernel(key, "sum_at_samples"));
  ASSIGN_OR_RETURN(opencl::Kernel collect, device.programs().AcquireKernel(key, "collect_samples"));
  std::vector<SampledField> fields(samples);
  bodies.resize(samples + samples % 2);  // Copies are in whole words.
  ASSIGN_OR_RETURN(const opencl::Buffer listed,
                   device.pool().Acquire(opencl::Bytes(bodies).size()));
  ASSIGN_OR_RETURN(const opencl::Buffer both, device.pool().Acquire(opencl::Bytes(fields).size()));
  ASSIGN_OR_RETURN(const opencl::Buffer sums,
                   device.pool().AcquireZeros(sizeof(Field) * slabs * samples));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(bodies), listed));

  const KernelUnits units = UnitsAt(0, state.scales, state.gravity);
  const int items = (samples - 1) / key.defines.at("WIDTH") + 1;
  for (int64_t first = 0; first < state.count; first += int64_t{slabs} * slab_length) {
    RETURN_IF_ERROR(device.queues().Launch(sum, opencl::Grid::Over(items, slabs), *state.position,
                                           *state.mass, state.count, units, *listed, samples,
                                           static_cast<int>(first), slab_length, *sums));
    RETURN_IF_ERROR(state.throttle.Launched(kPairWork * samples * slabs * slab_length));
  }
  RETURN_IF_ERROR(device.queues().Launch(collect, opencl::Grid::Over(samples), *sums, slabs, units,
                                         *listed, samples, *state.field, *both));
  RETURN_IF_ERROR(device.transfer().Download(both, opencl::WritableBytes(fields)));
  return fields;
}

ForceError SummariseError(std::span<const SampledField> fields) {
  std::vector<double> forces;
  for (const SampledField& field : fields) forces.push_back(Size(field.exact.acceleration));
  const double median_force = Percentile(forces, 0.5);
  ForceError summary = {.samples = static_cast<int>(fields.size())};
  std::vector<double> errors;
  for (size_t i = 0; i < fields.size(); ++i) {
    const double miss = Size(fields[i].computed.acceleration - fields[i].exact.acceleration);
    // Where no force is to be had at all, any miss is a whole error.
    const auto over = [&](double force) { return std::isnormal(force) ? miss / force : miss > 0; };
    errors.push_back(over(forces[i] > kNoForce * median_force ? forces[i] : median_force));
    summary.worst = std::max(summary.worst, over(std::max(forces[i], median_force)));
  }
  summary.median = Percentile(errors, 0.5);
  summary.percentile_99 = Percentile(errors, 0.99);
  return summary;
}

}  // namespace orrery::physics
