// Order statistics.
#ifndef ORRERY_SERVER_PHYSICS_PERCENTILE_H_
#define ORRERY_SERVER_PHYSICS_PERCENTILE_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace orrery::physics {

// The value with `share` of the others below it. There must be one, and `share` is under 1.
inline double Percentile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<int64_t>(share * std::ssize(values));
  std::ranges::nth_element(values, at);
  return *at;
}

// Of `measure`, over an even sample of at most 4,096 items.
template <typename Items, typename Measure>
double SampleMedian(const Items& items, Measure measure) {
  constexpr size_t kSampleSize = 4096;
  std::vector<double> sample;
  for (size_t i = 0; i < items.size(); i += items.size() / kSampleSize + 1) {
    sample.push_back(measure(items[i]));
  }
  return Percentile(std::move(sample), 0.5);
}

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PERCENTILE_H_
