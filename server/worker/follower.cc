#include "server/worker/follower.h"

#include "server/worker/assembly.h"

namespace orrery::worker {

absl::Status Follow(const protocol::Start& start, Workshop& workshop, Control& control,
                    Exchange& exchange) {
  const v1::Physics& asked = start.spec().physics();
  const int rank = start.team().rank();
  opencl::Device& device = workshop.device;
  // Waiting for a leader is no hang, and Obey says so.
  const auto obey = [&] { return control.Obey(); };
  ASSIGN_OR_RETURN(Exchange::Task task, exchange.AwaitTask(rank, obey));

  physics::Throttle throttle(device.queues(), workshop.Speed(asked), obey);
  ASSIGN_OR_RETURN(const std::unique_ptr<physics::State> state,
                   physics::State::Create(device, throttle, exchange.masses(), task.choice.scales,
                                          exchange.gravity(), exchange.softenings()));
  std::unique_ptr<physics::DivisibleSolver> solver;
  SolverChoice choice;
  while (true) {
    // The leader tries out solvers on the initial state.
    if (solver == nullptr || task.choice.tree != choice.tree) {
      choice = task.choice;
      solver.reset();
      ASSIGN_OR_RETURN(
          solver,
          MakeSolver(ForDevice(choice, asked, state->count, device.info().is_cpu), asked, *state));
    }
    const double before = throttle.interactions();
    const int first = solver->FirstBody(task.begin);
    RETURN_IF_ERROR(device.transfer().Upload(exchange.positions(first), state->position,
                                             first * sizeof(physics::Vector)));
    RETURN_IF_ERROR(solver->Accumulate(task.evaluation, task.begin, task.end));
    RETURN_IF_ERROR(solver->TakeSums(task.begin, task.end, exchange.sums(rank)));
    exchange.Complete(rank);
    workshop.link.counters().interactions += throttle.interactions() - before;
    RETURN_IF_ERROR(obey());
    ASSIGN_OR_RETURN(task, exchange.AwaitTask(rank, obey));
  }
}

}  // namespace orrery::worker
