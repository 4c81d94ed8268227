#include <bit>
#include <numeric>

#include "server/physics/stepper.h"

namespace orrery::physics {
namespace {

// A cursor's stage counts the shortest steps: the ticks of the longest one.
constexpr int kTicks = 1 << kDeepestStepLevel;
constexpr int kLevels = kDeepestStepLevel + 1;
// A body's kick and drift take about as long as this many direct interactions.
constexpr double kMoveWork = 200;

// The bodies of this level and deeper end a step at the tick.
int LeastLevel(int tick) { return kDeepestStepLevel - std::countr_zero<unsigned>(tick); }

class BlockStepper : public Stepper {
 public:
  BlockStepper(State& state, double accuracy, std::unique_ptr<ForceSolver> solver)
      : state_(state), accuracy_(accuracy), solver_(std::move(solver)) {}

  absl::Status Prepare() {
    opencl::Device& device = state_.device;
    opencl::ProgramKey key = WithExternals(
        WithSoftening(Float64Program("block_steps.cl", device.info()), state_), state_);
    key.defines["LEVELS"] = kLevels;
    ASSIGN_OR_RETURN(kick_, device.programs().AcquireKernel(key, "kick_levels"));
    ASSIGN_OR_RETURN(drift_, device.programs().AcquireKernel(key, "drift"));
    ASSIGN_OR_RETURN(state_.step_level, device.pool().AcquireZeros(state_.count));
    ASSIGN_OR_RETURN(census_buffer_, device.pool().Acquire(sizeof census_));
    return absl::OkStatus();
  }

  int stages() const override { return kTicks; }
  bool keeps_momentum() const override { return false; }

  absl::Status Evaluate(double time) override {
    return solver_->Evaluate({.time = time, .with_potential = true});
  }

  absl::Status Advance(const Timeline& timeline, int64_t target) override {
    Cursor& cursor = state_.cursor;
    if (cursor.step >= target) return absl::OkStatus();
    if (cursor.stage == 0) {
      RETURN_IF_ERROR(Kick(timeline, 0, std::nullopt, cursor.step));
      RETURN_IF_ERROR(Drift(timeline));
    } else {
      RETURN_IF_ERROR(Kick(timeline, kLevels, std::nullopt, std::nullopt));  // For the census.
    }
    while (true) {
      const auto [step, tick] = cursor;
      const bool last = tick == kTicks && step + 1 == target;
      const int least = LeastLevel(tick);
      const int64_t active = std::reduce(census_.begin() + least, census_.end(), int64_t{0});
      RETURN_IF_ERROR(state_.throttle.Launched(kMoveWork * state_.count));
      RETURN_IF_ERROR(solver_->Evaluate(
          {.time = tick == kTicks ? timeline.Time(step + 1)
                                  : timeline.Time(step) + timeline.Length(step) * tick / kTicks,
           .with_potential = last,
           .least_level = active < state_.count ? least : 0,
           .few_active = 4 * active < state_.count}));
      if (tick == kTicks) cursor = {step + 1, 0};
      RETURN_IF_ERROR(
          Kick(timeline, least, step, last ? std::nullopt : std::optional(cursor.step)));
      if (last) return absl::OkStatus();
      RETURN_IF_ERROR(Drift(timeline));
    }
  }

 private:
  // Closes and opens the steps of some bodies, within these steps of the timeline.
  absl::Status Kick(const Timeline& timeline, int least_level, std::optional<int64_t> closing,
                    std::optional<int64_t> opening) {
    const auto length = [&](auto step) { return step ? timeline.Length(*step) : 0; };
    const auto number = [&](auto step) { return Number(timeline, step.value_or(0)); };
    opencl::Queues& queues = state_.device.queues();
    RETURN_IF_ERROR(queues.Clear(*census_buffer_, 0, sizeof census_));
    RETURN_IF_ERROR(queues.Launch(kick_, opencl::Grid::Over(state_.count), *state_.velocity,
                                  *state_.field, *state_.mass, *state_.step_level, state_.count,
                                  UnitsAt(0, state_.scales, state_.gravity), accuracy_, least_level,
                                  length(closing), number(closing), length(opening),
                                  number(opening), *state_.fault, *census_buffer_,
                                  *state_.externals, state_.external_count, *state_.position));
    return state_.device.transfer().Download(census_buffer_, opencl::WritableBytes(census_));
  }

  // Moves all bodies to the next tick at which any ends a step.
  absl::Status Drift(const Timeline& timeline) {
    int deepest = kDeepestStepLevel;
    while (deepest > 0 && census_[deepest] == 0) --deepest;
    const int ticks = kTicks >> deepest;
    state_.cursor.stage += ticks;
    state_.evaluated = 0;
    if (state_.cursor.stage % ticks != 0) {
      return absl::InternalError("the device returned garbage: the step levels are impossible");
    }
    const int64_t step = state_.cursor.step;
    return state_.device.queues().Launch(
        drift_, opencl::Grid::Over(state_.count), *state_.position, *state_.velocity, state_.count,
        timeline.Length(step) * ticks / kTicks, Number(timeline, step), *state_.fault);
  }

  static cl_long Number(const Timeline& timeline, int64_t step) {
    return timeline.earlier_steps() + step + 1;
  }

  State& state_;
  const double accuracy_;
  const std::unique_ptr<ForceSolver> solver_;
  opencl::Kernel kick_;
  opencl::Kernel drift_;
  opencl::Buffer census_buffer_;
  std::array<uint32_t, (kLevels + 3) / 4 * 4> census_ = {};  // Bodies by level.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stepper>> MakeBlockStepper(State& state, double accuracy,
                                                          std::unique_ptr<ForceSolver> solver) {
  auto stepper = std::make_unique<BlockStepper>(state, accuracy, std::move(solver));
  RETURN_IF_ERROR(stepper->Prepare());
  return stepper;
}

}  // namespace orrery::physics
