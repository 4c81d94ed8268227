#include "server/physics/totals.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"

namespace orrery::physics {

absl::StatusOr<Totals> SumTotals(State& state, std::vector<opencl::Region> regions,
                                 std::vector<void*> to) {
  using Row = std::array<double, sizeof(Totals) / sizeof(double)>;
  constexpr int kSlabBodies = 2048;
  constexpr int kMaxSlabs = 128;
  opencl::Device& device = state.device;
  std::vector<Row> slabs(std::clamp(state.count / kSlabBodies, 1, kMaxSlabs));
  ASSIGN_OR_RETURN(const opencl::Buffer buffer, device.pool().Acquire(slabs.size() * sizeof(Row)));
  ASSIGN_OR_RETURN(opencl::Kernel kernel,
                   device.programs().AcquireKernel(
                       WithExternals(Float64Program("totals.cl", device.info()), state), "totals"));
  RETURN_IF_ERROR(device.queues().Launch(
      kernel, {std::ssize(slabs), GroupSize(device.info())}, *state.position, *state.velocity,
      *state.mass, *state.field, state.count, *state.externals, state.external_count, *buffer));
  regions.push_back({buffer, slabs.size() * sizeof(Row)});
  to.push_back(slabs.data());
  RETURN_IF_ERROR(device.transfer().Download(std::move(regions), to));
  Row sums = {};
  for (const Row& slab : slabs) std::ranges::transform(sums, slab, sums.begin(), std::plus());
  return std::bit_cast<Totals>(sums);
}

double VirialRatio(const Totals& totals) {
  const double bulk = Dot(totals.momentum, (0.5 / totals.mass) * totals.momentum);
  return 2 * std::max(0.0, totals.kinetic_energy - bulk) / -totals.potential_energy;
}

std::optional<double> TestParticleVirialRatio(BodiesView bodies, std::span<const Field> field,
                                              const Totals& totals) {
  double speeds2 = 0;
  double depths = 0;
  for (size_t i = 0; i < field.size(); ++i) {
    if (field[i].potential == 0) continue;
    const Vector v = bodies.motion.velocity[i] - (1 / totals.mass) * totals.momentum;
    speeds2 += Dot(v, v);
    depths -= field[i].potential;
  }
  return depths > 0 ? std::optional(speeds2 / depths) : std::nullopt;
}

std::optional<double> AnyVirialRatio(BodiesView bodies, std::span<const Field> field,
                                     const Totals& totals) {
  const std::optional<double> ratio = totals.potential_energy != 0
                                          ? VirialRatio(totals)
                                          : TestParticleVirialRatio(bodies, field, totals);
  return ratio && std::isfinite(*ratio) ? ratio : std::nullopt;
}

bool CanFollow(const Totals& earlier, const Totals& later, double time) {
  constexpr double kTolerance = 0.01;
  const auto size = [](const Vector& v) {
    return std::abs(v[0]) + std::abs(v[1]) + std::abs(v[2]);
  };
  // A system at rest at both times may have moved in between, as fast as its potential allows.
  const double momenta = earlier.absolute_momentum + later.absolute_momentum +
                         std::sqrt(earlier.mass) * std::sqrt(std::abs(earlier.potential_energy));
  const double moments = earlier.absolute_moment + later.absolute_moment + momenta * time;
  // Put so that sums which overflow in extreme units accuse no device.
  const bool jumped = size(later.momentum - earlier.momentum) > kTolerance * momenta ||
                      size(later.mass_moment - earlier.mass_moment) >
                          size(earlier.momentum) * time + kTolerance * moments;
  return later.mass == earlier.mass && !jumped;
}

}  // namespace orrery::physics
