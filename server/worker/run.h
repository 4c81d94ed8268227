// Computes one leg of a job, from its start or a checkpoint to its last frame.
#ifndef ORRERY_SERVER_WORKER_RUN_H_
#define ORRERY_SERVER_WORKER_RUN_H_

#include <memory>
#include <optional>

#include "orrery/v1/device.pb.h"
#include "server/physics/simulation.h"
#include "server/worker/assembly.h"
#include "server/worker/control.h"
#include "server/worker/team.h"

namespace orrery::worker {

// What the jobs of a worker share.
struct Workshop {
  opencl::Device& device;
  Link& link;
  v1::Device description;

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
  // Makes the simulation of `choice_`, and loads the bodies into it.
  absl::Status Assemble(const physics::Motion& motion);
  // Assembles one choice after another, until one meets the accuracy.
  absl::Status FitSolver(const physics::Motion& motion);
  absl::Status MakePlan(const physics::Motion& motion, const Law& law);
  absl::Status MeasureError();
  physics::Timeline MakeTimeline() const;
  absl::Status RecordFrame(int64_t index);

  // The throttle's pause.
  absl::Status Pause();
  absl::Status Checkpoint();
  void NoteProgress();

  protocol::Start& start_;
  Workshop& workshop_;
  Control& control_;
  Exchange* const exchange_;
  const int count_;
  const std::shared_ptr<Identities> identities_ = std::make_shared<Identities>();
  SolverChoice choice_;
  physics::Timeline timeline_;
  physics::Throttle throttle_;
  std::unique_ptr<physics::State> state_;
  std::optional<physics::Simulation> simulation_;
  const TeamSolver* team_ = nullptr;
  std::optional<physics::ForceError> error_;  // Measured for the next frame.

  physics::Cursor saved_;  // What the latest checkpoint, or else the leg's start, holds.
  // In the control's running seconds.
  double checkpointed_at_ = 0;
  double checked_at_ = 0;
  double noted_at_ = 0;
  // Where the speed is measured from: running seconds, and steps.
  std::optional<std::pair<double, double>> first_seen_;
  // What the worker's counters have been told.
  double counted_interactions_ = 0;
  int64_t counted_step_ = 0;
  int64_t counted_bytes_ = 0;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_RUN_H_
