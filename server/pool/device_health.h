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

// What was running when a worker failed.
struct Suspect {
  // The same for jobs that are likely to share a fault. Empty if no job was running.
  std::string name;
  // It has failed on another device too, so this one is not to blame.
  bool fails_elsewhere = false;
};

// Counts strikes against a device, and says when its next worker may start.
//
// Each failure is a strike, but all those under one suspect are one strike together: so a job that
// kills workers cannot quarantine a device, while a device that kills every job soon is. Several
// bad jobs can still look like a bad device, so the first quarantine is short.
class DeviceHealth {
 public:
  explicit DeviceHealth(const Options& options)
      : max_strikes_(options.quarantine_failures), reprobe_interval_(options.reprobe_interval) {}

  void Failed(const Suspect& suspect, absl::Time now);
  // The suspect has since failed on another device. Ends a quarantine that rested on its strike.
  void Withdraw(const std::string& suspect);
  // One of the suspect's jobs has since done well on another device. The strike stays under that
  // job's id, so the suspect's next failure is another.
  void Confirm(const std::string& suspect, const std::string& job_id);
  // Ends a quarantine, on probation: one more strike starts another, twice as long.
  void PassedSelfTest(absl::Time now);
  // The device finished a job or a checkpoint, or an operator vouches for it.
  void Forgive();

  bool quarantined() const { return quarantined_; }
  absl::Time next_start() const { return next_start_; }

 private:
  const int max_strikes_;
  const absl::Duration reprobe_interval_;
  std::vector<std::string> strikes_;  // By Suspect::name.
  int failures_ = 0;
  absl::Duration last_quarantine_;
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
