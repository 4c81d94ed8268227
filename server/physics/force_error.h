// Holds a State's field to a direct sum in float64, at a sample of its bodies.
#ifndef ORRERY_SERVER_PHYSICS_FORCE_ERROR_H_
#define ORRERY_SERVER_PHYSICS_FORCE_ERROR_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/physics/state.h"

namespace orrery::physics {

inline constexpr int kErrorSamples = 1024;

// One body at random from each of `samples` equal runs, or all bodies; the same every time.
std::vector<int> SampleBodies(int count, int samples = kErrorSamples);

struct SampledField {
  Field exact;
  Field computed;
};

// It may pause in the State's throttle.
absl::StatusOr<std::vector<SampledField>> SampleField(State& state, std::vector<int> bodies);

// Of |a - exact| / |exact|.
struct ForceError {
  int samples = 0;
  double median = 0;
  double percentile_99 = 0;
  double worst = 0;  // Relative to the larger of the body's own force and the median one.
};

ForceError SummariseError(std::span<const SampledField> fields);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_FORCE_ERROR_H_
