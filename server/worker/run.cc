#include "server/worker/run.h"

#include <algorithm>

#include "server/physics/coincidence.h"
#include "server/physics/plummer.h"
#include "server/worker/method.h"

namespace orrery::worker {
namespace {

constexpr double kProgressSeconds = 0.1;
constexpr double kFiniteCheckSeconds = 1;
// The most that a body takes beside the recorder's copies: its identity, the frame being made, and
// the state and field from which a frame between steps is reached.
constexpr int64_t kHostBytes = 28 + 49 + 80;
// A measurement of the force error costs about as much as an evaluation by the tree.
constexpr int64_t kMostMeasurements = 32;
// A few bodies keep one compute unit waiting on its own results, far below the device's speed.
constexpr double kFewBodySpeed = 1e7;

}  // namespace

double Workshop::Speed(const v1::Physics& physics) const {
  return physics.precision() == v1::PRECISION_DOUBLE ? description.double_interactions_per_second()
                                                     : description.mixed_interactions_per_second();
}

Run::Run(protocol::Start& start, Workshop& workshop, Control& control, Exchange* exchange)
    : start_(start),
      workshop_(workshop),
      control_(control),
      exchange_(exchange),
      count_(static_cast<int>(start.body_count())),
      throttle_(
          workshop.device.queues(),
          count_ <= physics::kFewBodies ? kFewBodySpeed : workshop.Speed(start.spec().physics()),
          [this] { return Pause(); }),
      saved_{start.checkpoint().step(), start.checkpoint().stage()},
      counted_step_(saved_.step) {}

Run::~Run() {
  control_.set_subject({});
  workshop_.link.counters().host_bytes -= counted_bytes_;
}

absl::Status Run::Compute() {
  RETURN_IF_ERROR(Begin());
  while (start_.next_frame() <= start_.leg().first_frame() + start_.leg().frames()) {
    RETURN_IF_ERROR(control_.AwaitFrame(start_.next_frame()));
    RETURN_IF_ERROR(RecordFrame(start_.next_frame()));
    start_.set_next_frame(start_.next_frame() + 1);
    RETURN_IF_ERROR(Pause());
  }
  NoteProgress();
  return absl::OkStatus();
}

absl::StatusOr<physics::Motion> Run::LoadBodies() {
  const auto obey = [this] { return control_.Obey(); };
  counted_bytes_ = kHostBytes * count_;
  workshop_.link.counters().host_bytes += counted_bytes_;
  if (!start_.has_checkpoint() && !start_.leg().has_bodies()) {
    ASSIGN_OR_RETURN(
        physics::Bodies bodies,
        physics::MakePlummer(workshop_.device, count_, start_.spec().model().seed(), obey));
    identities_->mass = std::move(bodies.mass);
    return std::move(bodies.motion);
  }
  const framelog::Extent& extent =
      start_.has_checkpoint() ? start_.checkpoint().bodies() : start_.leg().bodies();
  physics::Motion motion;
  RETURN_IF_ERROR(ReadBodies({start_.job_dir(), extent}, count_, obey, *identities_, motion));
  return motion;
}

absl::Status Run::Begin() {
  const v1::Physics& asked = start_.spec().physics();
  const bool cpu = workshop_.device.info().is_cpu;
  ASSIGN_OR_RETURN(const physics::Motion motion, LoadBodies());
  const Law law = LawOf(asked, *identities_);
  if (start_.has_plan()) {
    ASSIGN_OR_RETURN(const SolverChoice stored, ParseSolverChoice(start_.plan().solver()));
    choice_ = ForDevice(stored, asked, count_, cpu);
    timeline_ = MakeTimeline();
  } else {
    choice_ =
        ChooseSolver(asked, count_, law.most_softening > 0, cpu,
                     physics::MeasureScales({identities_->mass, motion}, law.gravity.softening));
  }
  ASSIGN_OR_RETURN(state_, physics::State::Create(workshop_.device, throttle_, identities_->mass,
                                                  choice_.scales, law.gravity, law.softenings));
  if (exchange_ != nullptr) exchange_->Introduce(identities_->mass, law);
  // A hold must be answered even if the state is not finite. The checkpoint before then stands,
  // and the job finds the fault again when it goes on.
  const auto checkpoint = [this] {
    absl::Status status = Checkpoint();
    return absl::IsOutOfRange(status) ? absl::OkStatus() : status;
  };
  control_.set_subject({checkpoint, [this] { NoteProgress(); }});
  if (start_.has_plan()) return Assemble(motion);
  RETURN_IF_ERROR(FitSolver(motion));
  return MakePlan(motion, law);
}

absl::Status Run::Assemble(const physics::Motion& motion) {
  const v1::Physics& asked = start_.spec().physics();
  team_ = nullptr;
  simulation_.reset();
  std::unique_ptr<physics::Stepper> stepper;
  if (count_ <= physics::kFewBodies && !choice_.tree && !HasIndividualSteps(asked)) {
    ASSIGN_OR_RETURN(stepper, physics::MakeFewBodyStepper(*state_, CompositionOf(asked)));
  } else {
    ASSIGN_OR_RETURN(std::unique_ptr<physics::DivisibleSolver> own,
                     MakeSolver(choice_, asked, *state_));
    std::unique_ptr<physics::ForceSolver> solver;
    if (exchange_ == nullptr) {
      solver = std::move(own);
    } else {
      auto team =
          std::make_unique<TeamSolver>(start_, choice_, *state_, std::move(own), *exchange_);
      team_ = team.get();
      solver = std::move(team);
    }
    ASSIGN_OR_RETURN(stepper, MakeStepper(asked, *state_, std::move(solver)));
  }
  return simulation_.emplace(*state_, std::move(stepper)).Load(motion, saved_, timeline_);
}

absl::Status Run::FitSolver(const physics::Motion& motion) {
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

absl::Status Run::MakePlan(const physics::Motion& motion, const Law& law) {
  protocol::JobUpdate news;
  ASSIGN_OR_RETURN(*news.mutable_plan()->mutable_method(),
                   MakeMethod(start_.spec(), *identities_, motion, law, choice_, *simulation_));
  news.mutable_plan()->set_solver(Serialize(choice_));
  control_.recorder().Note(news);
  *start_.mutable_plan() = news.plan();
  timeline_ = MakeTimeline();
  simulation_->SetTimeline(timeline_);
  NoteProgress();
  return absl::OkStatus();
}

absl::Status Run::MeasureError() {
  ASSIGN_OR_RETURN(const std::vector<physics::SampledField> sample,
                   physics::SampleField(*state_, physics::SampleBodies(count_)));
  error_ = physics::SummariseError(sample);
  return absl::OkStatus();
}

physics::Timeline Run::MakeTimeline() const {
  if (start_.spec().task() == v1::TASK_FORCES) return {};
  return {start_.leg().start_time(), start_.spec().physics().end_time(),
          start_.plan().method().time_step(), start_.leg().first_step()};
}

absl::Status Run::RecordFrame(int64_t index) {
  const int64_t part = index - start_.leg().first_frame();
  const int64_t parts = start_.leg().frames();
  const physics::Timeline::Moment moment = timeline_.Divide(part, parts);
  const bool measured = part % (parts / kMostMeasurements + 1) == 0 || part == parts;
  const auto inspect = [&] {
    return choice_.tree && measured && !error_ ? MeasureError() : absl::OkStatus();
  };
  Snapshot snapshot = control_.recorder().Spare();
  snapshot.identities = identities_;
  ASSIGN_OR_RETURN(const physics::Totals totals,
                   simulation_->Observe(moment, snapshot.motion, inspect));
  if (start_.spec().task() == v1::TASK_FORCES) {
    ASSIGN_OR_RETURN(snapshot.field, simulation_->ReadField());
  }
  v1::Frame& frame = snapshot.frame.emplace();
  frame.set_index(index);
  frame.set_body_count(count_);
  *frame.mutable_diagnostics() =
      ToDiagnostics(totals, moment.time, timeline_.earlier_steps() + moment.step);
  if (const auto error = std::exchange(error_, std::nullopt)) {
    *frame.mutable_diagnostics()->mutable_force_error() = ToMessage(*error);
  }
  control_.recorder().Add(std::move(snapshot));
  return absl::OkStatus();
}

absl::Status Run::Pause() {
  const double now = control_.running_seconds();
  const auto due = [now](double& last, double interval) {
    return now - last >= interval && (last = now, true);
  };
  if (due(noted_at_, kProgressSeconds)) NoteProgress();
  if (due(checked_at_, kFiniteCheckSeconds)) RETURN_IF_ERROR(simulation_->CheckFinite());
  // A disk that is slower than the checkpoints makes them rarer, not the queue longer.
  if (control_.recorder().HasRoom() && due(checkpointed_at_, start_.checkpoint_seconds())) {
    RETURN_IF_ERROR(Checkpoint());
  }
  return control_.Obey();
}

absl::Status Run::Checkpoint() {
  if (simulation_->cursor() == saved_) return absl::OkStatus();
  Snapshot snapshot = control_.recorder().Spare();
  snapshot.identities = identities_;
  RETURN_IF_ERROR(simulation_->Save(snapshot.motion));
  saved_ = simulation_->cursor();
  checkpointed_at_ = control_.running_seconds();
  snapshot.checkpoint.set_step(saved_.step);
  snapshot.checkpoint.set_stage(saved_.stage);
  control_.recorder().Add(std::move(snapshot));
  return absl::OkStatus();
}

void Run::NoteProgress() {
  const int64_t step = simulation_->cursor().step;
  const int64_t bytes = control_.recorder().bytes() + kHostBytes * count_;
  Link::Counters& counters = workshop_.link.counters();
  counters.interactions +=
      throttle_.interactions() - std::exchange(counted_interactions_, throttle_.interactions());
  counters.steps += step - std::exchange(counted_step_, step);
  counters.host_bytes += bytes - std::exchange(counted_bytes_, bytes);

  // A forces job is one evaluation, and counts here as one step.
  const bool forces = start_.spec().task() == v1::TASK_FORCES;
  const double done =
      forces ? (start_.has_plan() ? 1 : state_->evaluated) : simulation_->position_in_steps();
  const auto all = static_cast<double>(std::max<int64_t>(1, timeline_.steps()));
  const auto earlier = static_cast<double>(timeline_.earlier_steps());
  protocol::JobUpdate news;
  v1::Progress& progress = *news.mutable_progress();
  progress.set_steps(timeline_.earlier_steps() + step);
  progress.set_total_steps(timeline_.earlier_steps() + timeline_.steps());
  progress.set_time(timeline_.Time(step));
  progress.set_fraction((earlier + done) / (earlier + all));
  const double now = control_.running_seconds();
  if (!first_seen_ && done > static_cast<double>(start_.checkpoint().step())) {
    first_seen_.emplace(now, done);
  } else if (first_seen_ && done > first_seen_->second) {
    const auto [since, from] = *first_seen_;
    progress.set_remaining_seconds((all - done) * (now - since) / (done - from));
  }
  if (team_ != nullptr)
    news.mutable_shares()->Assign(team_->shares().begin(), team_->shares().end());
  control_.recorder().Note(news);
}

}  // namespace orrery::worker
