// Computes one leg of a job, from its start or a checkpoint to its last frame.
#ifndef ORRERY_SERVER_WORKER_RUN_H_
#define ORRERY_SERVER_WORKER_RUN_H_

#include <memory>
#include <optional>

#include "orrery/v1/device.pb.h"
#include "server/worker/computation.h"
#include "server/worker/control.h"

namespace orrery::worker {

// What the jobs of a worker share.
struct Workshop {
  opencl::Device& device;
  Link& link;
  const Tunings& tunings;
  v1::Device description;
  physics::Convoy convoy{device};

  // Measured, in interactions a second.
  double Speed(const v1::Physics& physics) const;
};

// For the job's thread. Each Run computes once.
class Run {
 public:
  // It keeps `start` up to date with the plan and the next frame, so that another Run can go over
  // the same ground. `exchange` is null for a job on one device.
  Run(protocol::Start& start, Workshop& workshop, Control& control, Exchange* exchange);
  ~Run();

  absl::Status Compute();

 private:
  absl::StatusOr<physics::Motion> LoadBodies();
  absl::Status Begin();
  absl::Status RecordFrame(int64_t index);

  // The throttle's pause.
  absl::Status Pause();
  absl::Status Checkpoint();
  void NoteProgress();

  protocol::Start& start_;
  Workshop& workshop_;
  Control& control_;
  const int count_;
  const bool adaptive_;
  const bool backwards_;
  const std::shared_ptr<Identities> identities_ = std::make_shared<Identities>();
  physics::Throttle throttle_;
  const std::unique_ptr<Computation> computation_;

  // In the control's running seconds.
  double checkpointed_at_ = 0;
  double checked_at_ = 0;
  double noted_at_ = 0;
  // Where the speed is measured from: running seconds, and work.
  std::optional<std::pair<double, double>> first_seen_;
  // What the worker's counters have been told.
  double counted_interactions_ = 0;
  int64_t counted_step_ = 0;
  int64_t counted_bytes_ = 0;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_RUN_H_
