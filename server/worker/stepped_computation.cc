#include <algorithm>

#include "server/physics/coincidence.h"
#include "server/physics/following_solver.h"
#include "server/worker/computation.h"
#include "server/worker/method.h"
#include "server/worker/potentials.h"
#include "server/worker/team.h"

namespace orrery::worker {
namespace {

// A measurement of the force error costs about as much as an evaluation by the tree.
constexpr int64_t kMostMeasurements = 32;

class SteppedComputation : public Computation {
 public:
  explicit SteppedComputation(const Setting& setting)
      : setting_(setting),
        start_(setting.start),
        identities_(setting.identities),
        count_(static_cast<int>(start_.body_count())),
        saved_{start_.checkpoint().step(), start_.checkpoint().stage()} {}

  absl::StatusOr<protocol::Plan> Begin(const physics::Motion& motion) override {
    const v1::Physics& asked = start_.spec().physics();
    const bool cpu = setting_.device.info().is_cpu;
    const Law law = LawOf(asked, *identities_);
    if (start_.has_plan()) {
      ASSIGN_OR_RETURN(const SolverChoice stored, ParseSolverChoice(start_.plan().solver()));
      choice_ = ForDevice(stored, asked, count_, cpu);
      timeline_ = MakeTimeline(start_.plan());
    } else {
      choice_ = ChooseSolver(
          asked, identities_->mass, law.most_softening > 0,
          LookUp(setting_.tunings, setting_.device.info(), PrecisionOf(asked, count_), count_),
          physics::MeasureScales({identities_->mass, motion}, law.gravity.softening));
    }
    ASSIGN_OR_RETURN(state_,
                     physics::State::Create(setting_.device, setting_.throttle, identities_->mass,
                                            choice_.scales, law.gravity, law.softenings));
    RETURN_IF_ERROR(physics::SetExternals(*state_, ExternalsOf(asked)));
    if (setting_.exchange != nullptr) setting_.exchange->Introduce(identities_->mass, law);
    if (start_.has_plan()) {
      RETURN_IF_ERROR(Assemble(motion));
      return start_.plan();
    }
    RETURN_IF_ERROR(FitSolver(motion));
    protocol::Plan plan;
    ASSIGN_OR_RETURN(*plan.mutable_method(), MakeMethod(start_.spec(), *identities_, motion, law,
                                                        choice_, *state_, *simulation_));
    plan.set_solver(Serialize(choice_));
    timeline_ = MakeTimeline(plan);
    simulation_->SetTimeline(timeline_);
    return plan;
  }

  absl::Status Observe(int64_t part, Snapshot& snapshot) override {
    const int64_t parts = start_.leg().frames();
    const physics::Timeline::Moment moment = timeline_.Divide(part, parts);
    const bool measured = part % (parts / kMostMeasurements + 1) == 0 || part == parts;
    std::optional<physics::Structure> structure;
    const auto inspect = [&]() -> absl::Status {
      if (start_.spec().output().structure()) {
        ASSIGN_OR_RETURN(structure,
                         physics::MeasureStructure(*state_, {identities_->mass, snapshot.motion},
                                                   [this] { return setting_.throttle.Idle(); }));
      }
      return choice_.tree && measured && !error_ ? MeasureError() : absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const physics::Totals totals,
                     simulation_->Observe(moment, snapshot.motion, inspect));
    if (start_.spec().task() == v1::TASK_FORCES) {
      ASSIGN_OR_RETURN(snapshot.field, simulation_->ReadField());
      RETURN_IF_ERROR(physics::AddExternalField(*state_, snapshot.field));
    }
    v1::Diagnostics& diagnostics = *snapshot.frame->mutable_diagnostics();
    diagnostics = ToDiagnostics(totals, moment.time, timeline_.earlier_steps() + moment.step);
    if (structure) *diagnostics.mutable_structure() = ToMessage(*structure, totals);
    if (const auto error = std::exchange(error_, std::nullopt)) {
      *diagnostics.mutable_force_error() = ToMessage(*error);
    }
    return absl::OkStatus();
  }

  bool HasMoved() const override { return simulation_->cursor() != saved_; }

  absl::Status Checkpoint(Snapshot& snapshot) override {
    RETURN_IF_ERROR(simulation_->Save(snapshot.motion));
    saved_ = simulation_->cursor();
    snapshot.checkpoint.set_step(saved_.step);
    snapshot.checkpoint.set_stage(saved_.stage);
    return absl::OkStatus();
  }

  absl::Status CheckFinite() override { return simulation_->CheckFinite(); }

  Progress progress() const override {
    const int64_t step = simulation_->cursor().step;
    // A forces job is one evaluation, and counts here as one step.
    const bool forces = start_.spec().task() == v1::TASK_FORCES;
    return {.steps = step,
            .total_steps = timeline_.steps(),
            .time = timeline_.Time(step),
            .earlier = static_cast<double>(timeline_.earlier_steps()),
            .done = forces ? (start_.has_plan() ? 1 : state_->evaluated)
                           : simulation_->position_in_steps(),
            .all = static_cast<double>(std::max<int64_t>(1, timeline_.steps())),
            .shares = DeviceShares()};
  }

 private:
  // Empty on one device. A system that is never split is all the leader's.
  std::vector<double> DeviceShares() const {
    if (team_ != nullptr) return team_->shares();
    if (setting_.exchange == nullptr) return {};
    std::vector<double> shares(start_.team().speeds_size());
    shares.front() = 1;
    return shares;
  }

  // Makes the simulation of `choice_`, and loads the bodies into it.
  absl::Status Assemble(const physics::Motion& motion) {
    const v1::Physics& asked = start_.spec().physics();
    team_ = nullptr;
    simulation_.reset();
    std::unique_ptr<physics::Stepper> stepper;
    const bool plain = !choice_.tree && !HasIndividualSteps(asked);
    if (plain && count_ <= physics::kFewBodies) {
      ASSIGN_OR_RETURN(stepper, physics::MakeFewBodyStepper(*state_, CompositionOf(asked)));
    } else if (plain && choice_.direct.convoy && !choice_.sources && saved_.stage == 0 &&
               physics::CanJoinConvoy(*state_)) {
      stepper = physics::MakeConvoyStepper(*state_, CompositionOf(asked),
                                           PrecisionOf(asked, count_), setting_.convoy);
    } else {
      ASSIGN_OR_RETURN(std::unique_ptr<physics::DivisibleSolver> own,
                       MakeSolver(choice_, asked, *state_));
      std::unique_ptr<physics::ForceSolver> solver;
      if (setting_.exchange == nullptr) {
        solver = std::move(own);
      } else {
        auto team = std::make_unique<TeamSolver>(start_, choice_, *state_, std::move(own),
                                                 *setting_.exchange);
        team_ = team.get();
        solver = std::move(team);
      }
      if (state_->external_count > 0 && !choice_.tree && !choice_.sources) {
        solver = physics::MakeFollowingSolver(*state_, std::move(solver));
      }
      ASSIGN_OR_RETURN(stepper, MakeStepper(asked, *state_, std::move(solver)));
    }
    return simulation_.emplace(*state_, std::move(stepper)).Load(motion, saved_, timeline_);
  }

  // Assembles one choice after another, until one meets the accuracy.
  absl::Status FitSolver(const physics::Motion& motion) {
    const v1::Physics& asked = start_.spec().physics();
    for (int tries = 0;; ++tries) {
      error_.reset();
      absl::Status loaded = Assemble(motion);
      if (choice_.tree && absl::IsOutOfRange(loaded) &&
          asked.force_method() == v1::FORCE_METHOD_AUTO) {
        choice_.tree.reset();  // The system is too wide for it.
        continue;
      }
      if (!loaded.ok() || !choice_.tree) return loaded;
      if (!std::isfinite(simulation_->loaded_totals().potential_energy)) {
        if (choice_.tree->precision == physics::Precision::kDouble) return absl::OkStatus();
        ASSIGN_OR_RETURN(const std::vector<physics::Field> field, simulation_->ReadField());
        RETURN_IF_ERROR(
            physics::CheckCoincidence({identities_->mass, motion}, identities_->id, field));
        choice_.tree->precision = physics::Precision::kDouble;  // A close pair overflowed float32.
        continue;
      }
      RETURN_IF_ERROR(MeasureError());
      const std::optional<SolverChoice> next = Refined(choice_, asked, count_, *error_, tries);
      if (!next) return absl::OkStatus();
      choice_ = *next;
    }
  }

  absl::Status MeasureError() {
    ASSIGN_OR_RETURN(const std::vector<physics::SampledField> sample,
                     physics::SampleField(*state_, physics::SampleBodies(count_)));
    error_ = physics::SummariseError(sample);
    return absl::OkStatus();
  }

  physics::Timeline MakeTimeline(const protocol::Plan& plan) const {
    if (start_.spec().task() == v1::TASK_FORCES) return {};
    const physics::Span span = SpanOf(start_);
    return {span.start, span.end, plan.method().time_step(), start_.leg().first_step()};
  }

  const Setting setting_;
  const protocol::Start& start_;
  const std::shared_ptr<const Identities> identities_;
  const int count_;
  SolverChoice choice_;
  physics::Timeline timeline_;
  std::unique_ptr<physics::State> state_;
  std::optional<physics::Simulation> simulation_;
  const TeamSolver* team_ = nullptr;
  std::optional<physics::ForceError> error_;  // Measured for the next frame.
  physics::Cursor saved_;  // What the latest checkpoint, or else the leg's start, holds.
};

}  // namespace

std::unique_ptr<Computation> MakeSteppedComputation(const Computation::Setting& setting) {
  return std::make_unique<SteppedComputation>(setting);
}

}  // namespace orrery::worker
