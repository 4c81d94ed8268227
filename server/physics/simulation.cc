#include "server/physics/simulation.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace orrery::physics {
namespace {

// Copies are in whole words.
size_t LevelBytes(size_t count) { return (count + 7) / 8 * 8; }

}  // namespace

using opencl::Bytes;
using opencl::WritableBytes;

absl::Status Simulation::Load(const Motion& motion, Cursor cursor, const Timeline& timeline) {
  timeline_ = timeline;
  state_.cursor = cursor;
  RETURN_IF_ERROR(Upload(motion));
  if (cursor.stage == 0) RETURN_IF_ERROR(stepper_->Evaluate(timeline.Time(cursor.step)));
  ASSIGN_OR_RETURN(trusted_, SumTotals(state_));
  if (cursor.stage > 0) trusted_->potential_energy = 0;
  trusted_step_ = cursor.step;
  return absl::OkStatus();
}

absl::StatusOr<Totals> Simulation::Observe(const Timeline::Moment& moment, Motion& motion,
                                           const Inspect& inspect) {
  RETURN_IF_ERROR(stepper_->Advance(timeline_, moment.step));
  if (!moment.between_steps) return ObserveHere(motion, inspect);

  Detour detour = {.cursor = state_.cursor};
  RETURN_IF_ERROR(Download(detour.motion).status());
  ASSIGN_OR_RETURN(detour.field, ReadField());
  const Detour& saved = detour_.emplace(std::move(detour));

  const double start = timeline_.Time(moment.step);
  state_.cursor = {};
  RETURN_IF_ERROR(stepper_->Advance(
      Timeline(start, moment.time, moment.time - start, timeline_.earlier_steps() + moment.step),
      1));
  ASSIGN_OR_RETURN(const Totals totals, ObserveHere(motion, inspect));

  RETURN_IF_ERROR(Upload(saved.motion));
  RETURN_IF_ERROR(state_.device.transfer().Upload(Bytes(saved.field), state_.field));
  state_.cursor = saved.cursor;
  detour_.reset();
  return totals;
}

absl::StatusOr<std::vector<Field>> Simulation::ReadField() {
  std::vector<Field> field(state_.count);
  RETURN_IF_ERROR(state_.device.transfer().Download(state_.field, WritableBytes(field)));
  return field;
}

absl::Status Simulation::Save(Motion& motion) {
  RETURN_IF_ERROR(stepper_->Settle());
  if (!detour_) return Download(motion).status();
  motion = detour_->motion;
  return absl::OkStatus();
}

absl::Status Simulation::CheckFinite() {
  RETURN_IF_ERROR(stepper_->Settle());
  std::array<int64_t, 1> step = {};
  RETURN_IF_ERROR(state_.device.transfer().Download(state_.fault, WritableBytes(step)));
  return step[0] == 0 ? absl::OkStatus() : NotFinite(step[0]);
}

double Simulation::position_in_steps() const {
  const auto [step, stage] = cursor();
  return static_cast<double>(step) +
         (stage == 0 ? 0 : (stage - 1 + state_.evaluated) / stepper_->stages());
}

absl::Status Simulation::Upload(const Motion& motion) {
  if (state_.step_level && state_.cursor.stage > 0 && !detour_) {
    std::vector<uint8_t> levels = motion.step_level;
    if (std::ssize(levels) < state_.count) {
      return absl::DataLossError("the checkpoint lacks the bodies' step levels");
    }
    levels.resize(LevelBytes(state_.count));
    RETURN_IF_ERROR(state_.device.transfer().Upload(Bytes(levels), state_.step_level));
  }
  return state_.device.transfer().Upload(
      {motion.position.data(), motion.velocity.data()},
      {state_.Vectors(state_.position), state_.Vectors(state_.velocity)});
}

absl::StatusOr<Totals> Simulation::Download(Motion& motion) {
  motion.position.resize(state_.count);
  motion.velocity.resize(state_.count);
  int64_t fault = 0;
  std::vector<opencl::Region> regions = {state_.Vectors(state_.velocity),
                                         {state_.fault, sizeof fault}};
  std::vector<void*> to = {motion.velocity.data(), &fault};
  motion.step_level.resize(state_.step_level && state_.cursor.stage > 0 ? LevelBytes(state_.count)
                                                                        : 0);
  if (!motion.step_level.empty()) {
    regions.push_back({state_.step_level, motion.step_level.size()});
    to.push_back(motion.step_level.data());
  }
  if (const auto begun = std::exchange(state_.final_positions, std::nullopt)) {
    RETURN_IF_ERROR(state_.device.transfer().EndDownload(*begun, {motion.position.data()}));
  } else {
    regions.push_back(state_.Vectors(state_.position));
    to.push_back(motion.position.data());
  }
  ASSIGN_OR_RETURN(Totals totals, SumTotals(state_, std::move(regions), std::move(to)));
  if (fault != 0) return NotFinite(fault);
  const int64_t step = cursor().step;
  if (!std::isfinite(totals.kinetic_energy) || !IsFinite(totals.angular_momentum)) {
    return NotFinite(timeline_.earlier_steps() + step);
  }
  // Stages reach beyond both ends of their step.
  const double time =
      timeline_.Time(step) - timeline_.Time(trusted_step_) + 4 * timeline_.Length(0);
  const bool isolated = stepper_->keeps_momentum() && state_.external_count == 0;
  if (trusted_ &&
      (isolated ? !CanFollow(*trusted_, totals, time) : totals.mass != trusted_->mass)) {
    return absl::InternalError(
        "the device returned garbage: the mass, momentum or centre of mass has jumped");
  }
  const double potential_energy = trusted_ ? trusted_->potential_energy : 0;
  trusted_ = totals;
  trusted_->potential_energy = potential_energy;  // In mid-step the new one means nothing.
  trusted_step_ = step;
  return totals;
}

absl::StatusOr<Totals> Simulation::ObserveHere(Motion& motion, const Inspect& inspect) {
  ASSIGN_OR_RETURN(const Totals totals, Download(motion));
  if (!std::isfinite(totals.potential_energy + totals.external_energy)) {
    return NotFinite(timeline_.earlier_steps() + cursor().step);
  }
  trusted_ = totals;
  if (inspect) RETURN_IF_ERROR(inspect());
  return totals;
}

absl::Status Simulation::NotFinite(int64_t step) const {
  if (step == 0) {
    return absl::OutOfRangeError(
        "the forces or energies of the initial state are not finite in float64 (step 0); check "
        "the units, or soften close pairs with --softening");
  }
  return absl::OutOfRangeError(
      absl::StrCat("the state is no longer finite in step ", step,
                   " (t = ", timeline_.Time(std::max<int64_t>(0, step - timeline_.earlier_steps())),
                   "): bodies met, or a value overflowed; set --softening or a smaller --dt"));
}

}  // namespace orrery::physics
