// When to distrust a device or its worker. Policy alone: no I/O, no clock, and not thread-safe.
#ifndef ORRERY_SERVER_POOL_DEVICE_HEALTH_H_
#define ORRERY_SERVER_POOL_DEVICE_HEALTH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/pool/options.h"

namespace orrery::pool {

// Counts strikes against a device, and says when its next worker may start.
//
// Each failure is a strike, but all those under one job are one strike together: so a job that
// kills workers cannot quarantine a device, while a device that kills every job soon is.
class DeviceHealth {
 public:
  explicit DeviceHealth(const Options& options)
      : max_strikes_(options.quarantine_failures), reprobe_interval_(options.reprobe_interval) {}

  // `job_id` is the job that was running, if any.
  void Failed(const std::string& job_id, absl::Time now);
  // Ends a quarantine, on probation: one more strike starts another.
  void PassedSelfTest(absl::Time now);
  // The device finished a job or a checkpoint, or an operator vouches for it.
  void Forgive();

  bool quarantined() const { return quarantined_; }
  absl::Time next_start() const { return next_start_; }

 private:
  const int max_strikes_;
  const absl::Duration reprobe_interval_;
  std::vector<std::string> strikes_;  // By job; empty for one without a job.
  int failures_ = 0;
  bool quarantined_ = false;
  absl::Time sound_since_ = absl::InfiniteFuture();
  absl::Time next_start_ = absl::InfinitePast();
};

// Measures how long a counter has stood still.
class Watchdog {
 public:
  // Call it at least once a second. A longer gap counts as one second: the observer itself was
  // stopped or held up, and has not had the chance to see the counter move.
  absl::Duration Observe(int64_t counter, absl::Time now);

 private:
  std::optional<int64_t> counter_;
  absl::Time observed_;
  absl::Duration still_;
};

// Measures how far a worker's unexplained memory has risen above its lowest value.
class LeakGauge {
 public:
  int64_t Observe(int64_t unaccounted_bytes);

 private:
  std::optional<int64_t> lowest_;
};

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_DEVICE_HEALTH_H_
