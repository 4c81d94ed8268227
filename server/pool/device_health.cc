#include "server/pool/device_health.h"

#include <algorithm>

namespace orrery::pool {
namespace {

// Failures further apart than this have nothing to do with each other.
constexpr absl::Duration kMemory = absl::Minutes(30);
constexpr absl::Duration kFirstBackOff = absl::Milliseconds(100);
constexpr int kMaxDoublings = 6;

}  // namespace

void DeviceHealth::Failed(const std::string& job_id, absl::Time now) {
  if (now - sound_since_ > kMemory) Forgive();
  sound_since_ = absl::InfiniteFuture();
  if (!quarantined_ && (job_id.empty() || std::ranges::count(strikes_, job_id) == 0)) {
    strikes_.push_back(job_id);
  }
  quarantined_ = std::ssize(strikes_) >= max_strikes_;
  next_start_ = now + (quarantined_ ? reprobe_interval_
                                    : kFirstBackOff * (1 << std::min(failures_, kMaxDoublings)));
  ++failures_;
}

void DeviceHealth::PassedSelfTest(absl::Time now) {
  if (quarantined_) strikes_.pop_back();
  quarantined_ = false;
  sound_since_ = now;
}

void DeviceHealth::Forgive() {
  strikes_.clear();
  failures_ = 0;
  quarantined_ = false;
  next_start_ = absl::InfinitePast();
}

absl::Duration Watchdog::Observe(int64_t counter, absl::Time now) {
  still_ = counter == counter_ ? still_ + std::min(now - observed_, absl::Seconds(1))
                               : absl::ZeroDuration();
  counter_ = counter;
  observed_ = now;
  return still_;
}

int64_t LeakGauge::Observe(int64_t unaccounted_bytes) {
  const int64_t lowest = std::min(lowest_.value_or(unaccounted_bytes), unaccounted_bytes);
  lowest_ = lowest;
  return unaccounted_bytes - lowest;
}

}  // namespace orrery::pool
