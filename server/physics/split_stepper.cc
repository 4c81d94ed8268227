#include <numeric>

#include "server/physics/stepper.h"

namespace orrery::physics {
namespace {

class SplitStepper : public Stepper {
 public:
  SplitStepper(State& state, const Composition& method, std::unique_ptr<ForceSolver> solver,
               opencl::Kernel kick_drift)
      : state_(state),
        method_(method),
        solver_(std::move(solver)),
        kick_drift_(std::move(kick_drift)) {}

  int stages() const override { return method_.stages; }
  bool keeps_momentum() const override { return solver_->keeps_momentum(); }

  absl::Status Evaluate(double time) override {
    return solver_->Evaluate({.time = time, .with_potential = true});
  }

  absl::Status Advance(const Timeline& timeline, int64_t target) override {
    const Cursor& cursor = state_.cursor;
    if (cursor.step < target && cursor.stage == 0) {
      RETURN_IF_ERROR(MoveTo(timeline, {cursor.step, 1}));
    }
    while (cursor.step < target) {
      const bool ends_step = cursor.stage == method_.stages;
      const bool last = ends_step && cursor.step + 1 == target;
      if (last) {
        ASSIGN_OR_RETURN(state_.final_positions,
                         state_.device.transfer().BeginDownload({state_.Vectors(state_.position)}));
      }
      const double time = ends_step ? timeline.Time(cursor.step + 1) : TimeInStep(timeline);
      RETURN_IF_ERROR(solver_->Evaluate({.time = time, .with_potential = last}));
      RETURN_IF_ERROR(MoveTo(timeline, ends_step ? Cursor{cursor.step + 1, last ? 0 : 1}
                                                 : Cursor{cursor.step, cursor.stage + 1}));
    }
    return absl::OkStatus();
  }

 private:
  double TimeInStep(const Timeline& timeline) const {
    const auto [step, stage] = state_.cursor;
    const double share = std::accumulate(&method_.weights[0], &method_.weights[stage], 0.0);
    return timeline.Time(step) + share * timeline.Length(step);
  }

  // Closes the cursor's stage and opens the next, in one launch.
  absl::Status MoveTo(const Timeline& timeline, Cursor next) {
    const auto length = [&](Cursor at) {
      return at.stage == 0 ? 0 : method_.weights[at.stage - 1] * timeline.Length(at.step);
    };
    const auto number = [&](Cursor at) { return cl_long{timeline.earlier_steps() + at.step + 1}; };
    const Cursor current = std::exchange(state_.cursor, next);
    state_.evaluated = 0;
    return state_.device.queues().Launch(
        kick_drift_, opencl::Grid::Over(state_.count), *state_.position, *state_.velocity,
        *state_.field, state_.count, length(current), number(current), length(next), number(next),
        *state_.fault, *state_.externals, state_.external_count);
  }

  State& state_;
  const Composition method_;
  const std::unique_ptr<ForceSolver> solver_;
  opencl::Kernel kick_drift_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stepper>> MakeSplitStepper(State& state, const Composition& method,
                                                          std::unique_ptr<ForceSolver> solver) {
  ASSIGN_OR_RETURN(opencl::Kernel kernel,
                   state.device.programs().AcquireKernel(
                       WithExternals(Float64Program("kick_drift.cl", state.device.info()), state),
                       "kick_drift"));
  return std::make_unique<SplitStepper>(state, method, std::move(solver), std::move(kernel));
}

}  // namespace orrery::physics
