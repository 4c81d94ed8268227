// Keeps the device fed while keeping it interruptible.
#ifndef ORRERY_SERVER_PHYSICS_THROTTLE_H_
#define ORRERY_SERVER_PHYSICS_THROTTLE_H_

#include <chrono>
#include <functional>

#include "absl/status/status.h"
#include "server/opencl/queues.h"

namespace orrery::physics {

// Groups launches into batches of about 40 ms, and keeps at most two batches queued. Work is
// counted in interactions, two a pair. How work is cut into launches changes no result.
//
// For one thread.
class Throttle {
 public:
  // Called after each batch. It may block, to lend the device to another job, or return an error,
  // which stops the computation. It may also call Simulation's Save and CheckFinite.
  using Pause = std::function<absl::Status()>;

  // `speed` is a first guess, in interactions a second.
  Throttle(opencl::Queues& queues, double speed, Pause pause);

  // The work that one launch should hold.
  double budget() const { return budget_; }

  // Call after enqueuing a launch, where it is safe to pause.
  absl::Status Launched(double interactions);

  // Call after a launch that is worth a batch by itself but is no pair work.
  absl::Status EndBatch();

  // For a caller that keeps the queue short by itself.
  void Count(double interactions) { interactions_ += interactions; }

  // Call while waiting for something other than the device.
  absl::Status Idle() { return pause_(); }

  double interactions() const { return interactions_; }

 private:
  using Clock = std::chrono::steady_clock;

  opencl::Queues& queues_;
  const Pause pause_;
  double budget_;
  double interactions_ = 0;
  int batch_launches_ = 0;
  double batch_work_ = 0;
  cl::Event running_;  // The batch before.
  double running_work_ = 0;
  Clock::time_point running_since_ = Clock::now();
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_THROTTLE_H_
