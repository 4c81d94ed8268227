#include <algorithm>

#include "server/physics/stepper.h"

namespace orrery::physics {
namespace {

class ConvoyStepper : public Stepper {
 public:
  ConvoyStepper(State& state, const Composition& method, Precision precision, Convoy& convoy)
      : state_(state), method_(method), precision_(precision), convoy_(convoy) {}

  // The State's buffers must not go back to the pool while the convoy writes to them.
  ~ConvoyStepper() override { AwaitArrival().IgnoreError(); }

  int stages() const override { return method_.stages; }

  absl::Status Evaluate(double time) override {
    state_.throttle.Count(std::pow(state_.count, 2));
    return convoy_.Survey(AtRest(time));
  }

  absl::Status Advance(const Timeline& timeline, int64_t target) override {
    constexpr int64_t kMaxSteps = 1 << 20;
    int64_t& step = state_.cursor.step;
    if (step >= target) return absl::OkStatus();
    while (step < target) {
      // The timeline's last step has its own length and end, and so its own voyage.
      const bool last = step + 1 == timeline.steps();
      const int64_t alike = last ? 1 : std::min(target, timeline.steps() - 1) - step;
      Convoy::Passenger passenger = AtRest(timeline.Time(last ? step + 1 : 0));
      Voyage& voyage = passenger.voyage;
      voyage.time_step = last ? 0 : timeline.Length(step);
      for (int stage = 0; stage < method_.stages; ++stage) {
        voyage.lengths[stage] = method_.weights[stage] * timeline.Length(step);
      }
      voyage.steps_taken = step;
      voyage.earlier_steps = timeline.earlier_steps();
      voyage.stages = method_.stages;
      voyage.evaluations = static_cast<int32_t>(std::min(alike, kMaxSteps)) * method_.stages;
      if (arrival_.berths == nullptr) RETURN_IF_ERROR(state_.device.queues().Finish());
      const absl::Status status = convoy_.Travel(passenger);
      if (passenger.arrival.berths != nullptr) arrival_ = passenger.arrival;
      RETURN_IF_ERROR(status);
      step += voyage.evaluations / method_.stages;
      state_.throttle.Count(std::pow(state_.count, 2) * voyage.evaluations);
      RETURN_IF_ERROR(state_.throttle.Idle());
    }
    RETURN_IF_ERROR(AwaitArrival());
    return Evaluate(timeline.Time(target));
  }

  absl::Status Settle() override { return AwaitArrival(); }

 private:
  absl::Status AwaitArrival() {
    const Convoy::Arrival arrival = std::exchange(arrival_, {});
    if (arrival.berths == nullptr) return absl::OkStatus();
    return state_.device.queues().Wait(arrival.event, arrival.haste);
  }

  // One evaluation, in which nothing moves.
  Convoy::Passenger AtRest(double time) const {
    return {state_,
            precision_,
            {.units = UnitsAt(0, state_.scales, state_.gravity),
             .centre_velocity = state_.scales.centre_velocity,
             .start = time,
             .count = state_.count,
             .stages = 1,
             .evaluations = 1}};
  }

  State& state_;
  const Composition method_;
  const Precision precision_;
  Convoy& convoy_;
  Convoy::Arrival arrival_;
};

}  // namespace

bool CanJoinConvoy(const State& state) {
  return state.count <= kMostConvoyBodies && !state.gravity.spline && !state.own_softening &&
         state.external_count == 0;
}

std::unique_ptr<Stepper> MakeConvoyStepper(State& state, const Composition& method,
                                           Precision precision, Convoy& convoy) {
  return std::make_unique<ConvoyStepper>(state, method, precision, convoy);
}

}  // namespace orrery::physics
