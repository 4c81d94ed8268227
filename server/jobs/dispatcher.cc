#include "server/jobs/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status_macros.h"
#include "proto/device_ids.h"
#include "server/framelog/writer.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/loop.h"
#include "server/jobs/output.h"
#include "server/jobs/updates.h"

namespace orrery::jobs {

using Phase = Attempt::Phase;

absl::Status Dispatcher::OpenPool(const std::function<void()>& wake) {
  return pool_.Open(options_.pool, metrics_, *this, wake);
}

absl::Status Dispatcher::Recover(bool after_crash) {
  now_ = MonotonicNow();
  scheduler_.emplace(options_.scheduler);
  known_states_.clear();
  missed_.clear();
  RETURN_IF_ERROR(ReadDrains());
  SyncDevices();
  return ledger_.store().ListUnfinished([&](int64_t, Record record) {
    if (shared_ != nullptr) {
      Offer(record);
      return true;
    }
    Enqueue(record);
    if (after_crash) NoteServerLost(record);
    if (record.job().state() == v1::JOB_STATE_RUNNING) Enter(record, v1::JOB_STATE_QUEUED);
    return true;
  });
}

absl::Status Dispatcher::ReadDrains() {
  ASSIGN_OR_RETURN(const std::set<std::string> drained, ledger_.store().DrainedDevices());
  for (const auto& device : pool_.devices()) {
    const std::string& id = device->device().id();
    device->SetDrained(drained.contains(id) || drained.contains(ServerOfDevice(id)));
  }
  return absl::OkStatus();
}

void Dispatcher::Abandon() {
  for (auto& [id, run] : runs_) {
    for (pool::Supervisor* device : run.attempt.devices()) device->Replace();
  }
  runs_.clear();
}

absl::Time Dispatcher::Advance(absl::Time now) {
  now_ = now;
  for (const auto& device : pool_.devices()) device->Poll(now);
  absl::Duration longest_stall;
  for (auto& [id, run] : runs_) {
    Accrue(run);
    longest_stall = std::max(longest_stall, CheckForHang(run));
  }
  metrics_.SetLongestStall(longest_stall);
  SyncDevices();
  for (auto run = runs_.begin(); run != runs_.end();) {
    const bool over = run->second.attempt.phase() == Phase::kOver;
    if (over) Unload(run->second);
    run = over ? runs_.erase(run) : std::next(run);
  }

  scheduler::Decision decision;
  // A worker may have found the disk full just now.
  if (stoppage_.empty() && !disk_.full() && disk_.fault().ok()) decision = scheduler_->Decide(now);
  for (const scheduler::Action& action : decision.actions) Perform(action);
  for (auto& [id, run] : runs_) Steer(run);
  if (shared_ != nullptr) MarkRiders();
  return std::exchange(decide_again_, false) ? now : decision.next;
}

void Dispatcher::Flush(bool committed) {
  if (commit_before_commands_ && !committed) return;
  commit_before_commands_ = false;
  for (const auto& device : pool_.devices()) device->Flush();
}

void Dispatcher::SetStoppage(std::string reason) { stoppage_ = std::move(reason); }

void Dispatcher::EvictAll() {
  for (auto& [id, run] : runs_) run.eviction = Eviction::kNow;
}

bool Dispatcher::AtRest(const std::string& id) {
  if (shared_ != nullptr) return Find(id).value_or(std::nullopt).value_or(Record()).owner() == 0;
  const auto run = runs_.find(id);
  return run == runs_.end() || run->second.attempt.phase() == Phase::kHeld;
}

absl::Status Dispatcher::CheckFits(const v1::Job& job) const {
  return scheduler_->CheckFits(scheduler::DemandOf(job.spec(), job.body_count()));
}

absl::StatusOr<std::optional<Record>> Dispatcher::Find(const std::string& id) {
  const Run* run = FindRun(id);
  if (run != nullptr && !run->deleted) return run->record;
  return ledger_.store().Find(id);
}

v1::Job Dispatcher::Describe(Record record) const {
  v1::Job& job = *record.mutable_job();
  if (const auto run = runs_.find(job.id()); run != runs_.end()) {
    job = run->second.record.job();
  } else if (job.state() == v1::JOB_STATE_RUNNING && record.owner() == 0) {
    job.set_state(v1::JOB_STATE_QUEUED);  // It was abandoned, and the store cannot record that yet.
  }
  if (job.state() == v1::JOB_STATE_QUEUED) job.set_state_reason(WhyWaiting(record));
  return std::move(job);
}

std::string Dispatcher::WhyWaiting(const Record& record) const {
  const std::string& id = record.job().id();
  const bool only_here = shared_ == nullptr || runs_.contains(id);
  if (stopped() && (only_here || disk_.full())) return stoppage_;
  if (!only_here && record.owner() != 0) return "waiting for its next time slice";
  if (std::string why = scheduler_->WhyWaiting(id, now_); !why.empty()) return why;
  return only_here ? "it is leaving its device" : "waiting for a server to take it";
}

void Dispatcher::Add(const Record& record, const Origin& origin) {
  ledger_.Add(record, origin);
  Enqueue(record);
}

absl::Status Dispatcher::Change(Record& record, v1::JobState state, const std::string& reason) {
  const std::string& id = record.job().id();
  const v1::JobState before = record.job().state();
  RETURN_IF_ERROR(ledger_.SaveAs(record, state, reason));
  Run* const run = FindRun(id);
  if (run != nullptr && &run->record != &record) run->record = record;

  // For a loaded job, Unload tells the scheduler of its end.
  if (IsFinal(state) && run == nullptr) {
    Forget(id);
    ledger_.Tidy(id);
  } else if (shared_ != nullptr && run == nullptr) {
    Offer(record);
  } else if (IsFinal(before) && run == nullptr) {
    Enqueue(record);
  } else if (state == v1::JOB_STATE_PAUSED) {
    scheduler_->Pause(id, now_);
  } else if (state == v1::JOB_STATE_QUEUED && before != v1::JOB_STATE_RUNNING) {
    scheduler_->Unpause(id, now_);
  }
  return absl::OkStatus();
}

void Dispatcher::Remove(const std::string& id) {
  ledger_.Remove(id);
  if (Run* const run = FindRun(id)) {
    run->deleted = true;
    run->attempt.Drop();
  } else {
    Forget(id);
  }
}

Dispatcher::Run* Dispatcher::FindRun(const std::string& id) {
  const auto run = runs_.find(id);
  return run == runs_.end() ? nullptr : &run->second;
}

void Dispatcher::Enqueue(const Record& record) {
  const v1::Job& job = record.job();
  scheduler::Demand demand = scheduler::DemandOf(job.spec(), job.body_count());
  demand.small = MayRunTogether(record);
  absl::Time since = absl::InfiniteFuture();
  if (shared_ != nullptr) {
    since = OnOwnClock(ToTime(record.state_time()));
    // Servers come and go, and a job that a GPU has begun would take for ever on a CPU.
    if (record.has_plan() && job.placements_size() == 1 && !demand.prefers_cpu &&
        job.placements(0).device_kind() == v1::DEVICE_KIND_GPU) {
      demand.kind = v1::DEVICE_KIND_GPU;
    }
  }
  scheduler_->Add(
      {.id = job.id(),
       .user = job.user(),
       .priority = job.spec().scheduling().priority(),
       .demand = demand,
       .device_type = record.has_plan() ? record.device_type() : "",
       .avoided_devices = {record.avoided_devices().begin(), record.avoided_devices().end()},
       .since = since},
      now_);
  if (job.state() == v1::JOB_STATE_PAUSED) scheduler_->Pause(job.id(), now_);
}

void Dispatcher::SyncDevices() {
  for (const auto& supervisor : pool_.devices()) {
    const v1::Device& device = supervisor->device();
    const v1::DeviceState state =
        device.state() == v1::DEVICE_STATE_BUSY ? v1::DEVICE_STATE_IDLE : device.state();
    if (std::exchange(known_states_[device.id()], state) != state) scheduler_->SetDevice(device);
  }
}

void Dispatcher::Perform(const scheduler::Action& action) {
  Run* const run = FindRun(action.job_id);
  if (action.kind == scheduler::Action::kStart) {
    Start(action);
  } else if (action.kind == scheduler::Action::kResume) {
    if (run->attempt.phase() == Phase::kHeld && run->record.job().state() == v1::JOB_STATE_QUEUED &&
        run->eviction == Eviction::kNone && ReserveDevices(run->record.job(), action.devices)) {
      run->yielding = false;
      run->attempt.Resume(FrameLimit(run->record.job(), options_.max_output_bytes), now_);
      Enter(run->record, v1::JOB_STATE_RUNNING);
    } else {
      scheduler_->Held(action.job_id,
                       now_);  // It is being checkpointed or dropped, or is over quota.
    }
  } else {
    const bool evict = action.kind == scheduler::Action::kEvict;
    if (evict) run->eviction = std::max(run->eviction, Eviction::kAfterStep);
    run->yielding |= !evict;
    metrics_.JobPreempted(evict);
  }
}

void Dispatcher::Start(const scheduler::Action& action) {
  const std::string& id = action.job_id;
  std::optional<Record> record =
      shared_ != nullptr ? Claim(action) : ledger_.store().Find(id).value_or(std::nullopt);
  if (!record) {
    if (shared_ != nullptr) return;
    LogError("a queued job cannot be read from the store", {{"job", id}});
    return scheduler_->Remove(id, now_);
  }
  const absl::Status loaded = Load(*record, action);
  if (loaded.ok()) return;
  if (shared_ != nullptr && !shared_->connection().status().ok()) return LookAgainLater(id);
  record->clear_owner();
  Fail(*record, loaded.code(), std::string(loaded.message()));
}

absl::Status Dispatcher::Load(Record& record, const scheduler::Action& action) {
  const v1::Job& job = record.job();
  ASSIGN_OR_RETURN(std::optional<Origin> origin, ledger_.store().FindOrigin(job.id()));
  if (!origin) return absl::DataLossError("the job's input is missing from the job database");
  pool::Exchange exchange;
  if (action.devices.size() > 1) {
    ASSIGN_OR_RETURN(exchange, pool::CreateExchange());
  }
  std::vector<pool::Supervisor*> supervisors;
  std::vector<v1::Device> devices;
  for (const std::string& id : action.devices) {
    devices.push_back(supervisors.emplace_back(pool_.Find(id))->device());
  }
  ApplyStart(record, devices, pool_.machine_has_gpu());
  RETURN_IF_ERROR(ledger_.SaveAs(record, v1::JOB_STATE_RUNNING, ""));
  // Files are named by attempt, so its number must be durable before any is written. A small job
  // writes none, and can run while the store syncs.
  commit_before_commands_ |=
      !protocol::StoresInline(job.spec(), job.body_count(), job.spec().output().frames() + 1);

  protocol::Start start;
  start.set_job_id(job.id());
  start.set_attempt(record.attempt());
  *start.mutable_spec() = job.spec();
  start.set_body_count(job.body_count());
  start.set_job_dir(ledger_.folder().job(job.id()));
  *start.mutable_leg() = std::move(*origin->mutable_leg());
  if (record.has_plan()) *start.mutable_plan() = record.plan();
  if (origin->has_checkpoint()) *start.mutable_checkpoint() = origin->checkpoint();
  start.set_next_frame(job.frame_count());
  start.set_halted(job.has_halt());
  start.set_checkpoint_seconds(absl::ToDoubleSeconds(options_.checkpoint_interval));
  start.set_frame_limit(FrameLimit(job, options_.max_output_bytes));
  const int64_t first_step = start.leg().first_step() + start.checkpoint().step();
  record.mutable_job()->mutable_progress()->set_steps(first_step);
  runs_.emplace(
      action.job_id,
      Run{record, Attempt(supervisors, std::move(start), std::move(exchange), now_), first_step});
  return absl::OkStatus();
}

void Dispatcher::Steer(Run& run) {
  const v1::Job& job = run.record.job();
  Attempt& attempt = run.attempt;
  if (IsFinal(job.state())) attempt.Drop();
  // So that any server can resume it.
  if (shared_ != nullptr && job.state() == v1::JOB_STATE_PAUSED) run.eviction = Eviction::kNow;
  for (const pool::Supervisor* device : attempt.devices()) {
    if (device->recycling()) run.eviction = std::max(run.eviction, Eviction::kAfterStep);
    if (device->device().state() == v1::DEVICE_STATE_DRAINING) run.eviction = Eviction::kNow;
  }
  const bool evict =
      run.eviction == Eviction::kNow ||
      (run.eviction == Eviction::kAfterStep &&
       (attempt.phase() != Phase::kRunning || job.progress().steps() > run.first_step));
  const bool checkpoint = evict || job.state() == v1::JOB_STATE_PAUSED || AtWallLimit(job);

  if (attempt.phase() == Phase::kRunning) {
    if (checkpoint || run.yielding || !stoppage_.empty() || job.state() != v1::JOB_STATE_RUNNING) {
      attempt.Hold(checkpoint);
    }
  } else if (attempt.phase() == Phase::kHeld) {
    if (checkpoint && !attempt.checkpointed()) {
      attempt.Hold(true);
    } else if (evict) {
      attempt.Drop();
    }
  }
}

void Dispatcher::Unload(Run& run) {
  if (shared_ != nullptr && !run.deleted) return Release(run.record);
  const v1::Job& job = run.record.job();
  ledger_.Tidy(job.id());
  if (run.deleted || IsFinal(job.state())) {
    scheduler_->Remove(job.id(), now_);
    return;
  }
  if (job.state() == v1::JOB_STATE_RUNNING) {
    Enter(run.record, v1::JOB_STATE_QUEUED);
  } else {
    ledger_.Save(run.record);
  }
  if (run.record.failures() > 1) {
    // Other jobs go first, which shows whether the job or the device is at fault. This also
    // tells the scheduler of a device to avoid.
    scheduler_->Remove(job.id(), now_);
    Enqueue(run.record);
  } else {
    scheduler_->Unloaded(job.id(), now_);
    scheduler_->SetSmall(job.id(), MayRunTogether(run.record), now_);
  }
}

void Dispatcher::Accrue(Run& run) {
  v1::Job& job = *run.record.mutable_job();
  const double seconds = absl::ToDoubleSeconds(run.attempt.TakeRunTime(now_));
  if (!IsFinal(job.state())) job.set_run_seconds(job.run_seconds() + seconds);
}

void Dispatcher::Enter(Record& record, v1::JobState state, const std::string& reason) {
  Change(record, state, reason).IgnoreError();
}

void Dispatcher::Fail(Record& record, absl::StatusCode code, const std::string& message) {
  v1::Failure& failure = *record.mutable_job()->mutable_failure();
  failure.set_code(static_cast<int>(code));
  failure.set_message(message);
  Enter(record, v1::JOB_STATE_FAILED);
}

}  // namespace orrery::jobs
