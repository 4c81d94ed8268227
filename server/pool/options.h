// What an operator can set about devices and their workers.
#ifndef ORRERY_SERVER_POOL_OPTIONS_H_
#define ORRERY_SERVER_POOL_OPTIONS_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace orrery::pool {

struct Options {
  // "all", "gpu", "cpu", "none", or indices such as "0,2".
  std::string devices = "all";
  // With "all", leaves the CPUs out if there is a GPU.
  bool prefer_gpus = false;
  // Set if the store is shared. It is part of each Device.id.
  std::string server_name;

  // A worker that owes progress or an answer, and shows none for this long, is hung.
  absl::Duration hang_timeout = absl::Minutes(1);
  // The same for a probe or a self-test, which also load the driver and build programs.
  absl::Duration start_timeout = absl::Minutes(2);
  // A worker whose unexplained memory has grown by this much is replaced at a checkpoint.
  int64_t max_leak_bytes = int64_t{1} << 30;
  // This many failures in a row quarantine a device.
  int quarantine_failures = 3;
  // The longest time from a quarantine to the next self-test.
  absl::Duration reprobe_interval = absl::Minutes(5);

  // A worker reports twice a second, so a much shorter limit would see hangs that are none.
  absl::Duration HangLimit() const { return std::max(hang_timeout, absl::Seconds(2)); }
};

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_OPTIONS_H_
