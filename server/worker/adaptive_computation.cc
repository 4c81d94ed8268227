#include "server/physics/coincidence.h"
#include "server/physics/external.h"
#include "server/worker/adaptive_choice.h"
#include "server/worker/assembly.h"
#include "server/worker/computation.h"
#include "server/worker/potentials.h"
#include "server/worker/sightings.h"

namespace orrery::worker {
namespace {

class AdaptiveComputation : public Computation {
 public:
  explicit AdaptiveComputation(const Setting& setting)
      : setting_(setting), start_(setting.start), span_(SpanOf(start_)), saved_{span_.start, 0} {}

  absl::StatusOr<protocol::Plan> Begin(const physics::Motion& motion) override {
    const Identities& identities = *setting_.identities;
    const physics::Gravity gravity = LawOf(start_.spec().physics(), identities).gravity;
    ASSIGN_OR_RETURN(
        state_, physics::State::Create(
                    setting_.device, setting_.throttle, identities.mass,
                    physics::MeasureScales({identities.mass, motion}, gravity.softening), gravity));
    RETURN_IF_ERROR(physics::SetExternals(*state_, ExternalsOf(start_.spec().physics())));
    RETURN_IF_ERROR(setting_.device.transfer().Upload(
        {motion.position.data(), motion.velocity.data()},
        {state_->Vectors(state_->position), state_->Vectors(state_->velocity)}));
    if (!start_.has_plan() && !start_.spec().has_ensemble()) {
      RETURN_IF_ERROR(physics::CheckExternalField(*state_));
    }
    ASSIGN_OR_RETURN(auto integrator, MakeAdaptiveIntegrator(start_, identities, motion, *state_));
    if (start_.has_checkpoint()) {
      ASSIGN_OR_RETURN(const std::string saved,
                       ReadBytes({start_.job_dir(), start_.checkpoint().bodies()},
                                 [this] { return setting_.throttle.Idle(); }));
      RETURN_IF_ERROR(integrator->Restore(saved));
    }
    integrator_ = std::move(integrator);
    saved_ = integrator_->position();
    return start_.has_plan() ? start_.plan() : MakePlan(motion);
  }

  absl::Status Observe(int64_t part, Snapshot& snapshot) override {
    const auto end_of = [&](int64_t which) {
      return physics::PartEnd(span_.start, span_.end, which, start_.leg().frames());
    };
    ASSIGN_OR_RETURN(physics::Sighting sighting,
                     integrator_->Observe(end_of(std::max<int64_t>(0, part - 1)), end_of(part)));
    physics::Motion& motion = snapshot.motion;
    motion.position.resize(state_->count);
    motion.velocity.resize(state_->count);
    ASSIGN_OR_RETURN(
        physics::Totals totals,
        physics::SumTotals(*state_,
                           {state_->Vectors(state_->position), state_->Vectors(state_->velocity)},
                           {motion.position.data(), motion.velocity.data()}));
    if (start_.spec().has_ensemble()) totals = {.mass = totals.mass};
    const double time = sighting.halt ? sighting.halt->time : end_of(part);
    if (!std::isfinite(totals.kinetic_energy + totals.potential_energy + totals.external_energy) ||
        !physics::IsFinite(totals.angular_momentum)) {
      return absl::OutOfRangeError(
          absl::StrCat("the state is no longer finite after a time of ", time,
                       ": bodies met, or a value overflowed; check the units and G"));
    }
    steps_ = std::max(steps_, sighting.steps);
    *snapshot.frame->mutable_diagnostics() =
        ToDiagnostics(totals, time, start_.leg().first_step() + sighting.steps);
    AddSighting(std::move(sighting), start_, snapshot);
    if (start_.spec().output().structure()) {
      // With no pause, in which the integrator could use the State.
      ASSIGN_OR_RETURN(const physics::Structure structure,
                       physics::MeasureStructure(*state_, {snapshot.identities->mass, motion},
                                                 [] { return absl::OkStatus(); }));
      *snapshot.frame->mutable_diagnostics()->mutable_structure() = ToMessage(structure, totals);
    }
    time_ = time;
    return absl::OkStatus();
  }

  bool HasMoved() const override { return integrator_ && integrator_->position() != saved_; }

  absl::Status Checkpoint(Snapshot& snapshot) override {
    ASSIGN_OR_RETURN(snapshot.integrator_state, integrator_->Save());
    saved_ = integrator_->position();
    snapshot.checkpoint.set_step(saved_.steps);
    return absl::OkStatus();
  }

  Progress progress() const override {
    const auto [time, steps] = integrator_ ? integrator_->position() : saved_;
    const double reached = std::max(time, time_);
    return {.steps = std::max(steps, steps_),
            .time = reached,
            .earlier = span_.start,
            .done = reached - span_.start,
            .all = span_.end - span_.start};
  }

 private:
  absl::StatusOr<protocol::Plan> MakePlan(const physics::Motion& motion) {
    protocol::Plan plan;
    v1::Method& method = *plan.mutable_method();
    method.set_force_method(v1::FORCE_METHOD_DIRECT);
    method.set_least_softening(state_->gravity.softening);
    method.set_most_softening(state_->gravity.softening);
    method.set_time_step(integrator_->time_step());
    method.set_time_step_chosen(!start_.spec().physics().has_time_step());
    if (start_.spec().has_ensemble()) return plan;

    RETURN_IF_ERROR(integrator_->Observe(span_.start, span_.start).status());
    std::vector<physics::Field> field(state_->count);
    ASSIGN_OR_RETURN(const physics::Totals totals,
                     physics::SumTotals(*state_, {{state_->field, opencl::Bytes(field).size()}},
                                        {field.data()}));
    const physics::BodiesView bodies = {setting_.identities->mass, motion};
    RETURN_IF_ERROR(physics::CheckInitialField(bodies, setting_.identities->id, field));
    if (const auto ratio = physics::AnyVirialRatio(bodies, field, totals)) {
      method.set_virial_ratio(*ratio);
    }
    return plan;
  }

  const Setting setting_;
  const protocol::Start& start_;
  const physics::Span span_;
  std::unique_ptr<physics::State> state_;
  std::unique_ptr<physics::AdaptiveIntegrator> integrator_;  // Set once it is whole.
  physics::AdaptiveIntegrator::Position saved_;
  // Of the latest frame, which is made from a copy that is ahead of the integrator.
  double time_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Computation> MakeAdaptiveComputation(const Computation::Setting& setting) {
  return std::make_unique<AdaptiveComputation>(setting);
}

}  // namespace orrery::worker
