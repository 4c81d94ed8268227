#include "server/worker/run.h"

#include <algorithm>

#include "proto/defaults.h"
#include "server/worker/assembly.h"
#include "server/worker/model_choice.h"
#include "server/worker/reversal.h"

namespace orrery::worker {
namespace {

constexpr double kProgressSeconds = 0.1;
constexpr double kFiniteCheckSeconds = 1;
// The most that a body takes beside the recorder's copies: its identity, the frame being made, and
// the state and field from which a frame between steps is reached.
constexpr int64_t kHostBytes = 28 + 49 + 80;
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
      count_(static_cast<int>(start.body_count())),
      adaptive_(RunsAdaptively(start.spec())),
      backwards_(start.spec().physics().end_time() < 0),
      throttle_(workshop.device.queues(),
                count_ <= physics::kFewBodies || (adaptive_ && IsPlanetary(start.spec().physics()))
                    ? kFewBodySpeed
                    : workshop.Speed(start.spec().physics()),
                [this] { return Pause(); }),
      computation_((adaptive_ ? MakeAdaptiveComputation : MakeSteppedComputation)(
          {start, workshop.device, workshop.tunings, workshop.convoy, throttle_, identities_,
           exchange})),
      counted_step_(start.checkpoint().step()) {}

Run::~Run() {
  control_.set_subject({});
  workshop_.link.counters().host_bytes -= counted_bytes_;
}

absl::Status Run::Compute() {
  if (start_.halted()) return absl::OkStatus();
  RETURN_IF_ERROR(Begin());
  while (start_.next_frame() <= start_.leg().first_frame() + start_.leg().frames()) {
    RETURN_IF_ERROR(control_.AwaitFrame(start_.next_frame()));
    RETURN_IF_ERROR(RecordFrame(start_.next_frame()));
    start_.set_next_frame(start_.next_frame() + 1);
    if (start_.halted()) break;
    RETURN_IF_ERROR(Pause());
  }
  NoteProgress();
  return absl::OkStatus();
}

absl::StatusOr<physics::Motion> Run::LoadBodies() {
  const auto obey = [this] { return control_.Obey(); };
  counted_bytes_ = kHostBytes * count_;
  workshop_.link.counters().host_bytes += counted_bytes_;
  const bool resumed = start_.has_checkpoint() && !adaptive_;
  physics::Motion motion;
  if (resumed || start_.leg().has_bodies()) {
    const framelog::Extent& extent = resumed ? start_.checkpoint().bodies() : start_.leg().bodies();
    RETURN_IF_ERROR(ReadBodies({start_.job_dir(), extent}, count_, obey, *identities_, motion));
  } else {
    ASSIGN_OR_RETURN(motion, MakeModel(workshop_.device, start_.spec(), obey, *identities_));
  }
  if (backwards_ && !resumed) Reverse(motion);
  return motion;
}

absl::Status Run::Begin() {
  ASSIGN_OR_RETURN(const physics::Motion motion, LoadBodies());
  // A hold must be answered even if the state is not finite. The checkpoint before then stands,
  // and the job finds the fault again when it goes on.
  const auto checkpoint = [this] {
    absl::Status status = Checkpoint();
    return absl::IsOutOfRange(status) ? absl::OkStatus() : status;
  };
  control_.set_subject({checkpoint, [this] { NoteProgress(); }});
  protocol::JobUpdate news;
  ASSIGN_OR_RETURN(*news.mutable_plan(), computation_->Begin(motion));
  if (!start_.has_plan()) {
    control_.recorder().Note(news);
    *start_.mutable_plan() = news.plan();
    NoteProgress();
  }
  return absl::OkStatus();
}

absl::Status Run::RecordFrame(int64_t index) {
  Snapshot snapshot = control_.recorder().Spare();
  snapshot.identities = identities_;
  v1::Frame& frame = snapshot.frame.emplace();
  frame.set_index(index);
  frame.set_body_count(count_);
  RETURN_IF_ERROR(computation_->Observe(index - start_.leg().first_frame(), snapshot));
  if (backwards_) Reverse(snapshot);
  start_.set_halted(snapshot.halt.has_value());
  control_.recorder().Add(std::move(snapshot));
  return absl::OkStatus();
}

absl::Status Run::Pause() {
  const double now = control_.running_seconds();
  const auto due = [now](double& last, double interval) {
    return now - last >= interval && (last = now, true);
  };
  if (due(noted_at_, kProgressSeconds)) NoteProgress();
  if (due(checked_at_, kFiniteCheckSeconds)) RETURN_IF_ERROR(computation_->CheckFinite());
  // A disk that is slower than the checkpoints makes them rarer, not the queue longer.
  if (control_.recorder().HasRoom() && due(checkpointed_at_, start_.checkpoint_seconds())) {
    RETURN_IF_ERROR(Checkpoint());
  }
  return control_.Obey();
}

absl::Status Run::Checkpoint() {
  if (!computation_->HasMoved()) return absl::OkStatus();
  Snapshot snapshot = control_.recorder().Spare();
  snapshot.identities = identities_;
  RETURN_IF_ERROR(computation_->Checkpoint(snapshot));
  checkpointed_at_ = control_.running_seconds();
  control_.recorder().Add(std::move(snapshot));
  return absl::OkStatus();
}

void Run::NoteProgress() {
  const Computation::Progress at = computation_->progress();
  const int64_t bytes = control_.recorder().bytes() + kHostBytes * count_;
  Link::Counters& counters = workshop_.link.counters();
  counters.interactions +=
      throttle_.interactions() - std::exchange(counted_interactions_, throttle_.interactions());
  if (at.steps > counted_step_) counters.steps += at.steps - std::exchange(counted_step_, at.steps);
  counters.host_bytes += bytes - std::exchange(counted_bytes_, bytes);

  const int64_t earlier_steps = start_.leg().first_step();
  protocol::JobUpdate news;
  v1::Progress& progress = *news.mutable_progress();
  progress.set_steps(earlier_steps + at.steps);
  if (!adaptive_) progress.set_total_steps(earlier_steps + at.total_steps);
  progress.set_time(backwards_ ? 0 - at.time : at.time);
  progress.set_fraction((at.earlier + at.done) / (at.earlier + at.all));
  const double now = control_.running_seconds();
  const double resumed_at = adaptive_ ? 0 : static_cast<double>(start_.checkpoint().step());
  if (!first_seen_ && at.done > resumed_at) {
    first_seen_.emplace(now, at.done);
  } else if (first_seen_ && at.done > first_seen_->second) {
    const auto [since, from] = *first_seen_;
    progress.set_remaining_seconds((at.all - at.done) * (now - since) / (at.done - from));
  }
  news.mutable_shares()->Assign(at.shares.begin(), at.shares.end());
  control_.recorder().Note(news);
}

}  // namespace orrery::worker
