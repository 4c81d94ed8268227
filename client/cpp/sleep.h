// A sleep that can be cut short.
#ifndef ORRERY_CLIENT_CPP_SLEEP_H_
#define ORRERY_CLIENT_CPP_SLEEP_H_

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace orrery::client {

// CANCELLED as soon as `stop` is requested.
inline absl::Status Sleep(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoMicroseconds(duration),
                                         [] { return false; });
  return stop.stop_requested() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_SLEEP_H_
