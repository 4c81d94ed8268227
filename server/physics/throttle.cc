#include "server/physics/throttle.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr double kBatchSeconds = 0.04;
constexpr int kBatchLaunches = 128;

}  // namespace

Throttle::Throttle(opencl::Queues& queues, double speed, Pause pause)
    : queues_(queues), pause_(std::move(pause)), budget_(speed * kBatchSeconds) {}

absl::Status Throttle::Launched(double interactions) {
  interactions_ += interactions;
  batch_work_ += interactions;
  // Launches come out a little under the budget, and two of those would be too long a batch.
  if (batch_work_ < budget_ / 2 && ++batch_launches_ < kBatchLaunches) return absl::OkStatus();
  return EndBatch();
}

absl::Status Throttle::EndBatch() {
  ASSIGN_OR_RETURN(cl::Event batch, queues_.Mark());
  if (running_() != nullptr) {
    RETURN_IF_ERROR(queues_.Wait(running_, opencl::Queues::Haste::kLazy));
    const std::chrono::duration<double> took = Clock::now() - running_since_;
    // Gently: a batch that ran during a pause or a copy looks quicker or slower than it was.
    if (running_work_ > 0) {
      budget_ =
          std::clamp(running_work_ * kBatchSeconds / took.count(), budget_ / 1.5, budget_ * 1.5);
    }
  }
  running_ = std::move(batch);
  running_work_ = std::exchange(batch_work_, 0);
  running_since_ = Clock::now();
  batch_launches_ = 0;
  return pause_();
}

}  // namespace orrery::physics
