// A worker's end of its socket.
#ifndef ORRERY_SERVER_WORKER_LINK_H_
#define ORRERY_SERVER_WORKER_LINK_H_

#include <atomic>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/device.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::worker {

// Thread-safe. If the server is gone, sending ends the process.
class Link {
 public:
  // What jobs add to Status.
  struct Counters {
    std::atomic<double> interactions = 0;
    std::atomic<int64_t> steps = 0;
    std::atomic<int64_t> host_bytes = 0;  // Held for bodies now, at most.
  };

  explicit Link(int socket) : socket_(socket) {}

  void Send(const protocol::Report& report);
  // With the worker's Status.
  void SendWithStatus(protocol::Report report, opencl::Device& device);

  // Reports a device that cannot be trusted, and ends the process.
  [[noreturn]] void Fail(const absl::Status& cause);

  Counters& counters() { return counters_; }

 private:
  const int socket_;
  absl::Mutex mutex_;
  Counters counters_;
  std::optional<int64_t> least_idle_bytes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_LINK_H_
