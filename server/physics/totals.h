// Sums over all bodies, and what the laws of motion say about them.
#ifndef ORRERY_SERVER_PHYSICS_TOTALS_H_
#define ORRERY_SERVER_PHYSICS_TOTALS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "server/physics/state.h"

namespace orrery::physics {

// As kernels/totals.cl writes them.
struct Totals {
  Vector momentum;
  double kinetic_energy;
  Vector angular_momentum;
  double potential_energy;  // Only where the field holds the potential.
  Vector mass_moment;       // The sum of m x.
  double mass;
  double absolute_moment;  // The sums of m |x| and m |v| in the 1-norm: the scales of rounding.
  double absolute_momentum;
  double external_energy;
  double unused;
};

// Sums on the device, in a fixed order. `regions` are downloaded to `to` in the same copy.
absl::StatusOr<Totals> SumTotals(State& state, std::vector<opencl::Region> regions = {},
                                 std::vector<void*> to = {});

// 2K / |W|, with K about the centre of mass. W must not be 0.
double VirialRatio(const Totals& totals);

// Its like where W is 0, as with one mass among massless bodies: the sum of v^2 over that of
// |potential|, for the bodies that feel a pull. None if no body does.
std::optional<double> TestParticleVirialRatio(BodiesView bodies, std::span<const Field> field,
                                              const Totals& totals);

// Whichever of the two applies, if it is finite.
std::optional<double> AnyVirialRatio(BodiesView bodies, std::span<const Field> field,
                                     const Totals& totals);

// Whether `later` can follow from `earlier` within `time`. Pair forces keep the mass, the momentum
// and the centre of mass's course however bad the step is, so a system that does not was damaged in
// the device's memory. The test is coarse, and finds gross damage only.
bool CanFollow(const Totals& earlier, const Totals& later, double time);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TOTALS_H_
