#include "server/physics/tree/tree_tuning.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {
namespace {

// Usual systems come out at 0.3 to 1.3 times the tolerance.
constexpr double kToleranceShare = 0.5;
constexpr double kMostTolerance = 0.02;
constexpr double kLeastTolerance = 1e-14;
// Below this, float32 rounds by more than the expansions may be off.
constexpr double kLeastMixedTolerance = 1.5e-6;
// A sample's percentile is uncertain by a quarter, and its worst body is not the system's worst.
constexpr double kSafeShare = 0.7;
constexpr double kAimedShare = 0.4;
constexpr double kWorstToPercentile = 8;
constexpr int kMixedTries = 2;
constexpr int kMostTries = 5;

// The quickest order. On a CPU, expansions cost more beside pairs.
int OrderFor(bool lanes, double tolerance) {
  if (tolerance > 1e-2) return 4;
  if (tolerance > (lanes ? 7e-4 : 2e-4)) return 5;
  if (tolerance > 1e-5) return 6;
  return tolerance > 1e-6 ? 7 : 8;
}

}  // namespace

TreeTuning DefaultTreeTuning(bool cpu, Precision precision, double accuracy) {
  const double tolerance = std::min(kToleranceShare * accuracy, kMostTolerance);
  return {!cpu, precision, OrderFor(!cpu, tolerance), tolerance};
}

std::optional<TreeTuning> Tightened(TreeTuning tuning, double accuracy, const ForceError& measured,
                                    int tries) {
  const double error = std::max(measured.percentile_99, measured.worst / kWorstToPercentile);
  if (error <= kSafeShare * accuracy || tries >= kMostTries ||
      tuning.tolerance <= kLeastTolerance) {
    return std::nullopt;
  }
  // An error that is not finite, or all rounding, says little about the tolerance.
  const double factor = std::max(1e-4, kAimedShare * accuracy / error);
  tuning.tolerance = std::max(kLeastTolerance, factor * tuning.tolerance);
  // Where pulls cancel, as on a line, lists are short and a node's own terms take the time. Above
  // order 6 those no longer fit a GPU's registers.
  const int most_order = tuning.lanes ? std::max(tuning.order, 6) : 8;
  tuning.order = std::min(most_order, OrderFor(tuning.lanes, tuning.tolerance));
  if (tuning.tolerance < kLeastMixedTolerance || tries >= kMixedTries) {
    tuning.precision = Precision::kDouble;
  }
  return tuning;
}

double TreeWork(const TreeTuning& tuning, int64_t count) {
  const double launches = tuning.lanes ? 3e9 : 1e7;
  return launches + (tuning.lanes ? 4000 : 7000) * std::pow(1e-3 / tuning.tolerance, 0.33) * count;
}

bool TreeIsFaster(const TreeTuning& tuning, int64_t count) {
  return TreeWork(tuning, count) < std::pow(count, 2);
}

}  // namespace orrery::physics
