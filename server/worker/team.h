// The leader's side of a job that is split over several devices.
#ifndef ORRERY_SERVER_WORKER_TEAM_H_
#define ORRERY_SERVER_WORKER_TEAM_H_

#include <memory>
#include <vector>

#include "server/physics/state.h"
#include "server/worker/exchange.h"
#include "server/worker/shares.h"

namespace orrery::worker {

// The leader alone holds the velocities and takes the steps. For each evaluation it sends out the
// positions while its own share is already running, then adds the followers' partial sums to its
// own.
class TeamSolver : public physics::ForceSolver {
 public:
  TeamSolver(const protocol::Start& start, const SolverChoice& choice, physics::State& state,
             std::unique_ptr<physics::DivisibleSolver> solver, Exchange& exchange);

  absl::Status Evaluate(const physics::Evaluation& evaluation) override;
  bool keeps_momentum() const override { return solver_->keeps_momentum(); }

  // By rank, as the work was last cut.
  const std::vector<double>& shares() const { return round_.shares; }

 private:
  // Sets the round's shares, and returns each member's task.
  std::vector<Exchange::Task> Cut(const physics::Evaluation& evaluation);
  absl::Status Share(const std::vector<Exchange::Task>& tasks);

  const SolverChoice choice_;
  physics::State& state_;
  const std::unique_ptr<physics::DivisibleSolver> solver_;
  Exchange& exchange_;
  Shares shares_;
  Shares::Round round_;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_TEAM_H_
