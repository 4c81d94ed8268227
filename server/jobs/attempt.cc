#include "server/jobs/attempt.h"

#include <algorithm>
#include <utility>

namespace orrery::jobs {

Attempt::Attempt(const std::vector<pool::Supervisor*>& devices, protocol::Start start,
                 pool::Exchange exchange, absl::Time now)
    : job_id_(start.job_id()), exchange_(std::move(exchange)) {
  if (devices.size() > 1) {
    const bool in_double = start.spec().physics().precision() == v1::PRECISION_DOUBLE;
    start.mutable_team()->set_exchange_path(exchange_.path);
    for (const pool::Supervisor* member : devices) {
      start.mutable_team()->add_speeds(in_double
                                           ? member->device().double_interactions_per_second()
                                           : member->device().mixed_interactions_per_second());
    }
  }
  for (pool::Supervisor* device : devices) {
    if (start.has_team()) start.mutable_team()->set_rank(static_cast<int>(members_.size()));
    protocol::Command command;
    *command.mutable_start() = start;
    device->Send(std::move(command));
    device->AddLoadedJobs(1);
    members_.push_back({device});
  }
  Occupy(now);
}

std::vector<pool::Supervisor*> Attempt::devices() const {
  std::vector<pool::Supervisor*> devices;
  for (const Member& member : members_) {
    if (!member.gone) devices.push_back(member.device);
  }
  return devices;
}

bool Attempt::Has(const pool::Supervisor& device) const {
  return std::ranges::any_of(
      members_, [&](const Member& member) { return member.device == &device && !member.gone; });
}

void Attempt::Resume(int64_t frame_limit, absl::Time now) {
  protocol::Command command;
  command.mutable_resume()->set_job_id(job_id_);
  command.mutable_resume()->set_frame_limit(frame_limit);
  Enter(Phase::kRunning, command);
  Occupy(now);
}

void Attempt::Hold(bool checkpoint) {
  protocol::Command command;
  command.mutable_hold()->set_job_id(job_id_);
  command.mutable_hold()->set_checkpoint(checkpoint);
  checkpointed_ |= checkpoint;
  Enter(Phase::kHolding, command);
}

void Attempt::Drop() {
  if (phase_ == Phase::kDropping || phase_ == Phase::kOver) return;
  protocol::Command command;
  command.mutable_drop()->set_job_id(job_id_);
  Enter(Phase::kDropping, command);
}

bool Attempt::NoteHeld(const pool::Supervisor& device, bool asked) {
  if (phase_ == Phase::kRunning) {
    // It answers a Hold that crossed with the worker's own stop, before the last Resume.
    if (asked) return false;
    phase_ = Phase::kHolding;
    protocol::Command command;
    command.mutable_hold()->set_job_id(job_id_);
    for (const Member& member : members_) {
      if (member.device != &device) member.device->Send(command);
    }
  }
  if (phase_ != Phase::kHolding) return false;
  std::ranges::find(members_, &device, &Member::device)->held = true;
  if (!std::ranges::all_of(members_, &Member::held)) return false;
  phase_ = Phase::kHeld;
  occupying_ = false;
  for (const Member& member : members_) member.device->EndRunning(job_id_);
  return true;
}

void Attempt::NoteGone(const pool::Supervisor& device) {
  Member& member = *std::ranges::find(members_, &device, &Member::device);
  member.gone = true;
  member.device->AddLoadedJobs(-1);
  member.device->EndRunning(job_id_);
  Drop();
  if (std::ranges::all_of(members_, &Member::gone)) {
    phase_ = Phase::kOver;
    occupying_ = false;
  }
}

absl::Duration Attempt::TakeRunTime(absl::Time now) {
  if (!occupying_) return absl::ZeroDuration();
  return now - std::exchange(counted_until_, now);
}

Attempt::Stall Attempt::LongestStall(absl::Time now) {
  Stall longest;
  if (occupying_) {
    const absl::Duration silent = silence_.Observe(news_, now);
    const Member& leader = members_.front();
    if (!leader.gone && leader.device->device().running_jobs() > 1)
      longest = {leader.device, silent};
  }
  for (Member& member : members_) {
    if (member.held || member.gone) continue;
    const absl::Duration length = member.watchdog.Observe(member.device->ticks(), now);
    if (length > longest.length) longest = {member.device, length};
  }
  return longest;
}

void Attempt::Enter(Phase phase, const protocol::Command& command) {
  phase_ = phase;
  for (Member& member : members_) {
    if (std::exchange(member.held, false)) member.watchdog = {};
    if (!member.gone) member.device->Send(command);
  }
}

void Attempt::Occupy(absl::Time now) {
  occupying_ = true;
  checkpointed_ = false;
  counted_until_ = now;
  silence_ = {};
  for (const Member& member : members_) member.device->BeginRunning(job_id_);
}

}  // namespace orrery::jobs
