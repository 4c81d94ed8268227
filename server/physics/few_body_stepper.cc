#include <algorithm>

#include "server/physics/stepper.h"

namespace orrery::physics {
namespace {

class FewBodyStepper : public Stepper {
 public:
  FewBodyStepper(State& state, const Composition& method, opencl::Kernel kernel, int group_size)
      : state_(state), method_(method), kernel_(std::move(kernel)), group_size_(group_size) {}

  int stages() const override { return method_.stages; }

  absl::Status Evaluate(double /*time*/) override { return Launch(0, 0, 0); }

  absl::Status Advance(const Timeline& timeline, int64_t target) override {
    constexpr double kMaxSteps = 1 << 30;
    constexpr double kPotentialWork = 4;
    const double step_work =
        (state_.count + kPotentialWork * state_.external_count) * state_.count * method_.stages;
    int64_t& step = state_.cursor.step;
    while (step < target) {
      // The timeline's last step has its own length, and so its own launch.
      const int64_t alike = std::max<int64_t>(1, std::min(target, timeline.steps() - 1) - step);
      const int steps = std::min<int64_t>(
          alike, std::clamp(state_.throttle.budget() / step_work, 1.0, kMaxSteps));
      RETURN_IF_ERROR(Launch(timeline.Length(step), timeline.earlier_steps() + step + 1, steps));
      step += steps;
      RETURN_IF_ERROR(state_.throttle.Launched(step_work * steps));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Launch(double length, cl_long first_number, int steps) {
    cl_double8 lengths = {};
    for (int stage = 0; stage < method_.stages; ++stage) {
      lengths.s[stage] = method_.weights[stage] * length;
    }
    return state_.device.queues().Launch(
        kernel_, {1, group_size_}, *state_.position, *state_.velocity, *state_.mass, *state_.field,
        state_.count, UnitsAt(0, state_.scales, state_.gravity), lengths, method_.stages,
        first_number, steps, *state_.fault, *state_.externals, state_.external_count);
  }

  State& state_;
  const Composition method_;
  opencl::Kernel kernel_;
  const int group_size_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stepper>> MakeFewBodyStepper(State& state,
                                                            const Composition& method) {
  const int group_size = std::min(GroupSize(state.device.info()), kFewBodies);
  opencl::ProgramKey key = WithExternals(
      WithSoftening(Float64Program("few_bodies.cl", state.device.info()), state), state);
  key.defines["GROUP"] = group_size;
  key.defines["MAX_BODIES"] = kFewBodies;
  ASSIGN_OR_RETURN(opencl::Kernel kernel, state.device.programs().AcquireKernel(key, "advance"));
  return std::make_unique<FewBodyStepper>(state, method, std::move(kernel), group_size);
}

}  // namespace orrery::physics
