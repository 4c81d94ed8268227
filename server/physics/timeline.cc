#include "server/physics/timeline.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {

Timeline::Timeline(double start, double end, double time_step, int64_t earlier_steps)
    : start_(start), end_(end), time_step_(time_step), earlier_steps_(earlier_steps) {
  // A step typed to a dozen digits should not leave a sliver of a step at the end.
  constexpr double kSliver = 1e-9;
  const double ratio = (end - start) / time_step;
  const bool fits = std::abs(ratio - std::round(ratio)) <= kSliver * ratio;
  steps_ = std::max<int64_t>(1, std::llround(fits ? ratio : std::ceil(ratio)));
  const double remainder = end - Time(steps_ - 1);
  last_length_ = SameTime(remainder, time_step) ? time_step : remainder;
}

double Timeline::Time(int64_t step) const {
  return step >= steps_ ? end_ : start_ + static_cast<double>(step) * time_step_;
}

Timeline::Moment Timeline::Divide(int64_t part, int64_t parts) const {
  if (part == 0) return {start_, 0, false};
  if (part == parts) return {end_, steps_, false};
  const double time = PartEnd(start_, end_, part, parts);
  const int64_t nearest = std::min<int64_t>(steps_ - 1, std::llround((time - start_) / time_step_));
  if (SameTime(time, Time(nearest))) return {time, nearest, false};
  return {time, time < Time(nearest) ? nearest - 1 : nearest, true};
}

bool Timeline::SameTime(double a, double b) const {
  constexpr double kRounding = 1e-15;
  return std::abs(a - b) <= kRounding * end_;
}

}  // namespace orrery::physics
