#include "server/worker/attempt.h"

#include "server/worker/follower.h"

namespace orrery::worker {
namespace {

absl::Status Lead(protocol::Start& start, Workshop& workshop, Control& control,
                  Exchange* exchange) {
  absl::Status status = Run(start, workshop, control, exchange).Compute();
  if (!absl::IsOutOfRange(status)) return status;
  // Physics that blows up does so again, at the same step; a device that wrote garbage does not.
  // So go over the same ground once more before failing the job.
  RETURN_IF_ERROR(control.Flush());
  if (const auto checkpoint = control.recorder().latest_checkpoint()) {
    *start.mutable_checkpoint() = *checkpoint;
  }
  absl::Status again = Run(start, workshop, control, exchange).Compute();
  if (!absl::IsOutOfRange(again) || again == status) return again;
  return absl::InternalError("the device returned garbage: the same steps gave different results");
}

absl::Status Work(protocol::Start& start, Workshop& workshop, Control& control) {
  if (!start.has_team()) return Lead(start, workshop, control, nullptr);
  ASSIGN_OR_RETURN(const std::unique_ptr<Exchange> exchange, Exchange::Open(start));
  return start.team().rank() == 0 ? Lead(start, workshop, control, exchange.get())
                                  : Follow(start, workshop, control, *exchange);
}

}  // namespace

protocol::JobUpdate Attempt(protocol::Start start, Mailbox& mailbox, Workshop& workshop) {
  Control control(start, mailbox, workshop.link, workshop.device);
  absl::Status status = Work(start, workshop, control);
  if (absl::IsInternal(status)) workshop.link.Fail(status);
  // The frames before a failure are kept too.
  if (!absl::IsCancelled(status)) {
    if (absl::Status stored = control.Drain(); !stored.ok()) status = std::move(stored);
  }
  protocol::JobUpdate last = control.recorder().Close();
  last.set_job_id(start.job_id());
  last.set_attempt(start.attempt());
  last.mutable_ended()->set_code(status.raw_code());
  last.mutable_ended()->set_message(std::string(status.message()));
  return last;
}

}  // namespace orrery::worker
