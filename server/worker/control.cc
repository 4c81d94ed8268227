#include "server/worker/control.h"

#include "base/status_macros.h"

namespace orrery::worker {

using Held = protocol::JobUpdate::Held;

Control::Control(const protocol::Start& start, Mailbox& mailbox, Link& link, opencl::Device& device)
    : start_(start),
      mailbox_(mailbox),
      link_(link),
      device_(device),
      frame_limit_(start.frame_limit()),
      recorder_(start, {.report = [this](protocol::JobUpdate update) { Report(std::move(update)); },
                        .tick = [this] { device_.queues().Tick(); }}) {}

absl::Status Control::Obey() {
  device_.queues().Tick();
  while (const std::optional<protocol::Command> command = mailbox_.Take(false)) {
    if (command->has_drop()) return absl::CancelledError();
    if (command->has_hold()) RETURN_IF_ERROR(Hold(Held::ASKED, command->hold().checkpoint()));
    if (command->has_resume()) frame_limit_ = command->resume().frame_limit();
  }
  absl::Status writing = recorder_.status();
  return absl::IsResourceExhausted(writing) ? Hold(Held::DISK_FULL, false) : writing;
}

absl::Status Control::AwaitFrame(int64_t index) {
  RETURN_IF_ERROR(AwaitRecorder(Recorder::Goal::kRoom));
  while (index >= frame_limit_) RETURN_IF_ERROR(Hold(Held::FRAME_LIMIT, true));
  return absl::OkStatus();
}

absl::Status Control::Flush() {
  RETURN_IF_ERROR(Drain());
  Report(recorder_.TakeNews());
  return absl::OkStatus();
}

double Control::running_seconds() const {
  return std::chrono::duration<double>(Clock::now() - started_).count();
}

void Control::Report(protocol::JobUpdate update) {
  update.set_job_id(start_.job_id());
  update.set_attempt(start_.attempt());
  protocol::Report report;
  *report.mutable_job() = std::move(update);
  link_.SendWithStatus(std::move(report), device_);
}

absl::Status Control::AwaitRecorder(Recorder::Goal goal) {
  do {
    RETURN_IF_ERROR(Obey());
  } while (!recorder_.Await(goal).ok());
  return absl::OkStatus();
}

absl::Status Control::Hold(Cause cause, bool checkpoint) {
  RETURN_IF_ERROR(ReportHeld(cause, checkpoint));
  const Clock::time_point held = Clock::now();
  while (const std::optional<protocol::Command> command = mailbox_.Take(true)) {
    if (command->has_drop()) return absl::CancelledError();
    if (command->has_resume()) {
      frame_limit_ = command->resume().frame_limit();
      break;
    }
    recorder_.Retry();
    RETURN_IF_ERROR(ReportHeld(Held::ASKED, command->hold().checkpoint()));
  }
  started_ += Clock::now() - held;
  recorder_.Retry();
  return absl::OkStatus();
}

absl::Status Control::ReportHeld(Cause cause, bool checkpoint) {
  if (checkpoint && subject_.checkpoint) RETURN_IF_ERROR(subject_.checkpoint());
  if (subject_.note_progress) subject_.note_progress();
  absl::Status stored;
  do {
    stored = recorder_.Await(Recorder::Goal::kAllStored);
  } while (absl::IsUnavailable(stored));
  if (!absl::IsResourceExhausted(stored)) RETURN_IF_ERROR(stored);
  protocol::JobUpdate update = recorder_.TakeNews();
  update.mutable_held()->set_cause(stored.ok() ? cause : Held::DISK_FULL);
  Report(std::move(update));
  return absl::OkStatus();
}

}  // namespace orrery::worker
