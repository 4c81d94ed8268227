#include "server/pool/device_health.h"

#include <algorithm>

namespace orrery::pool {
namespace {

// Failures further apart than this have nothing to do with each other.
constexpr absl::Duration kMemory = absl::Minutes(30);
constexpr absl::Duration kFirstBackOff = absl::Milliseconds(100);
constexpr int kMaxDoublings = 6;
constexpr absl::Duration kFirstQuarantine = absl::Seconds(2);
// Strikes beyond the limit are kept only to know their suspects again.
constexpr int kSpareStrikes = 64;

}  // namespace

void DeviceHealth::Failed(const Suspect& suspect, absl::Time now) {
  if (now - sound_since_ > kMemory) Forgive();
  sound_since_ = absl::InfiniteFuture();
  if (suspect.fails_elsewhere) {
    Withdraw(suspect.name);
  } else if (suspect.name.empty() || std::ranges::count(strikes_, suspect.name) == 0) {
    strikes_.push_back(suspect.name);
    if (std::ssize(strikes_) - kSpareStrikes > max_strikes_) strikes_.erase(strikes_.begin());
    quarantined_ = std::ssize(strikes_) >= max_strikes_;
  }
  if (quarantined_) {
    last_quarantine_ =
        std::min(reprobe_interval_, std::max(kFirstQuarantine, 2 * last_quarantine_));
    next_start_ = now + last_quarantine_;
  } else {
    next_start_ = now + kFirstBackOff * (1 << std::min(failures_, kMaxDoublings));
  }
  ++failures_;
}

void DeviceHealth::Withdraw(const std::string& suspect) {
  std::erase(strikes_, suspect);
  if (!quarantined_ || std::ssize(strikes_) >= max_strikes_) return;
  quarantined_ = false;
  next_start_ = absl::InfinitePast();
}

void DeviceHealth::Confirm(const std::string& suspect, const std::string& job_id) {
  std::ranges::replace(strikes_, suspect, job_id);
}

void DeviceHealth::PassedSelfTest(absl::Time now) {
  quarantined_ = false;
  sound_since_ = now;
}

void DeviceHealth::Forgive() {
  strikes_.clear();
  failures_ = 0;
  last_quarantine_ = absl::ZeroDuration();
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
