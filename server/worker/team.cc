#include "server/worker/team.h"

#include <future>

namespace orrery::worker {
namespace {

Shares FirstShares(const protocol::Start& start, double work) {
  const auto& fixed = start.spec().scheduling().device_shares();
  const auto& speeds = start.team().speeds();
  const auto count = static_cast<double>(start.body_count());
  return fixed.size() == speeds.size() ? Shares::Fixed(fixed)
                                       : Shares::Adaptive(speeds, count, work);
}

}  // namespace

TeamSolver::TeamSolver(const protocol::Start& start, const SolverChoice& choice,
                       physics::State& state, std::unique_ptr<physics::DivisibleSolver> solver,
                       Exchange& exchange)
    : choice_(choice),
      state_(state),
      solver_(std::move(solver)),
      exchange_(exchange),
      shares_(FirstShares(start, EvaluationWork(choice, state.count))) {
  Cut({});
}

absl::Status TeamSolver::Evaluate(const physics::Evaluation& evaluation) {
  // Only the leader knows the step levels, so a team serves all the bodies or the leader the few.
  if (evaluation.few_active) return solver_->Evaluate(evaluation);
  const std::vector<Exchange::Task> tasks = Cut({.time = evaluation.time,
                                                 .with_potential = evaluation.with_potential,
                                                 .centre = evaluation.centre});
  if (round_.shares[0] == 1) {
    shares_.PassAlone();
    return solver_->Evaluate(evaluation);
  }
  RETURN_IF_ERROR(Share(tasks));
  shares_.Learn(round_);
  return solver_->Finish(evaluation);
}

std::vector<Exchange::Task> TeamSolver::Cut(const physics::Evaluation& evaluation) {
  std::vector<Exchange::Task> tasks;
  round_.shares.clear();
  double begin = 0;
  double wanted = 0;
  for (const double share : shares_.values()) {
    wanted += share;
    const double end = wanted > 1 - 1e-12 ? 1 : solver_->Snap(wanted);
    tasks.push_back({choice_, evaluation, begin, end});
    round_.shares.push_back(end - begin);
    begin = end;
  }
  return tasks;
}

absl::Status TeamSolver::Share(const std::vector<Exchange::Task>& tasks) {
  opencl::Device& device = state_.device;
  const int members = static_cast<int>(tasks.size());
  const auto idle = [&] { return state_.throttle.Idle(); };
  // An earlier Run may have stopped in the middle of a round.
  for (int rank = 1; rank < members; ++rank) {
    RETURN_IF_ERROR(exchange_.AwaitCompletion(rank, idle).status());
  }
  const int first = solver_->FirstBody(tasks[0].end);
  const std::span<std::byte> shared = exchange_.positions(first);
  ASSIGN_OR_RETURN(const opencl::Transfer::Reading positions,
                   device.transfer().BeginDownload(
                       {{state_.position, shared.size(), first * sizeof(physics::Vector)}}));
  RETURN_IF_ERROR(device.queues().Wait(positions.ready));
  const Exchange::Clock::time_point start = Exchange::Clock::now();
  const auto seconds = [start](Exchange::Clock::time_point end) {
    return std::chrono::duration<double>(end - start).count();
  };

  std::future<absl::Status> sent = std::async(std::launch::async, [&] {
    RETURN_IF_ERROR(device.transfer().EndDownload(positions, {shared.data()}));
    for (int rank = 1; rank < members; ++rank) {
      if (round_.shares[rank] > 0) exchange_.Assign(rank, tasks[rank]);
    }
    return absl::OkStatus();
  });
  // A CPU copies with the cores that compute, so there the copy would wait behind a whole launch.
  if (device.info().is_cpu) sent.wait();
  RETURN_IF_ERROR(solver_->Accumulate(tasks[0].evaluation, tasks[0].begin, tasks[0].end));
  RETURN_IF_ERROR(device.queues().Finish());
  round_.seconds.assign(members, seconds(Exchange::Clock::now()));
  RETURN_IF_ERROR(sent.get());

  for (int rank = 1; rank < members; ++rank) {
    if (round_.shares[rank] == 0) continue;
    ASSIGN_OR_RETURN(const auto completed, exchange_.AwaitCompletion(rank, idle));
    round_.seconds[rank] = seconds(completed);
    RETURN_IF_ERROR(solver_->AddSums(tasks[rank].begin, tasks[rank].end, exchange_.sums(rank)));
  }
  round_.total_seconds = seconds(Exchange::Clock::now());
  return absl::OkStatus();
}

}  // namespace orrery::worker
