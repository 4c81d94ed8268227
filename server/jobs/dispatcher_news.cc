// The half of Dispatcher that handles what the workers report.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/format_bytes.h"
#include "base/log.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"
#include "server/jobs/updates.h"
#include "server/protocol/solver_rules.h"

namespace orrery::jobs {
namespace {

using Held = protocol::JobUpdate::Held;
using Phase = Attempt::Phase;

constexpr int kMostLostServers = 8;

// Whether what the attempt's workers say still counts.
bool IsLive(const Attempt& attempt, const Record& record) {
  return attempt.phase() != Phase::kDropping && attempt.phase() != Phase::kOver &&
         !IsFinal(record.job().state());
}

// The jobs of a sweep share their faults. The length keeps users apart whatever their names hold.
std::string SuspectName(const v1::Job& job) {
  if (job.spec().group().empty()) return job.id();
  return absl::StrCat(job.user().size(), ":", job.user(), job.spec().group());
}

}  // namespace

void Dispatcher::OnUpdate(pool::Supervisor& device, protocol::JobUpdate& update) {
  Run* const run = FindRun(update.job_id());
  if (run == nullptr || update.attempt() != run->record.attempt() || !run->attempt.Has(device)) {
    device.Fail(metrics::RestartCause::kFault,
                "sent garbage (news of a job that it does not have)");
    return;
  }
  Accrue(*run);
  run->attempt.NoteNews();
  if (!IsLive(run->attempt, run->record)) {
    if (update.has_ended()) run->attempt.NoteGone(device);
    return;
  }

  if (run->attempt.LedBy(device)) {
    if (const absl::Status sound = CheckUpdate(run->record, update); !sound.ok()) {
      device.Fail(metrics::RestartCause::kFault,
                  absl::StrCat("sent garbage (", sound.message(), ")"));
      return;
    }
    ApplyUpdate(run->record, update);
    if (update.has_checkpoint()) NoteSuccess(*run);
    ledger_.Publish(update);
    if (update.has_plan() || !update.frames().empty() || update.has_checkpoint() ||
        update.has_held() || (shared_ != nullptr && now_ >= run->next_progress)) {
      ledger_.Save(run->record);
      run->next_progress = now_ + progress_interval_;
    } else {
      ledger_.Announce(update.job_id());
    }
  }
  if (update.has_held()) OnHeld(*run, device, update.held().cause());
  if (update.has_ended()) OnEnded(*run, device, update.ended());
}

void Dispatcher::OnHeld(Run& run, const pool::Supervisor& device, Held::Cause cause) {
  const v1::Job& job = run.record.job();
  if (cause == Held::DISK_FULL) disk_.NoteFull(now_);
  if (cause == Held::FRAME_LIMIT &&
      job.frame_count() >= FrameLimit(job, options_.max_output_bytes)) {
    Enter(
        run.record, v1::JOB_STATE_PAUSED,
        absl::StrCat("its next frame would pass its output limit; resume it with a higher limit (",
                     FormatBytes(WholeOutputBytes(job)), " holds all its frames)"));
  }
  if (!run.attempt.NoteHeld(device, cause == Held::ASKED)) return;
  scheduler_->Held(job.id(), now_);
  if (AtWallLimit(job)) {
    Enter(run.record, v1::JOB_STATE_PAUSED,
          absl::StrCat("it reached its wall-time limit of ",
                       job.spec().scheduling().wall_limit_seconds(),
                       " s; resume it with a higher limit"));
  } else if (job.state() == v1::JOB_STATE_RUNNING) {
    Enter(run.record, v1::JOB_STATE_QUEUED);
  }
}

void Dispatcher::OnEnded(Run& run, pool::Supervisor& device,
                         const protocol::JobUpdate::Ended& ended) {
  const auto code = static_cast<absl::StatusCode>(ended.code());
  const bool own_fault =
      code == absl::StatusCode::kInvalidArgument || code == absl::StatusCode::kOutOfRange;
  if (code == absl::StatusCode::kOk && run.attempt.LedBy(device)) {
    NoteSuccess(run);
    Enter(run.record, v1::JOB_STATE_SUCCEEDED);
  } else if (!own_fault && disk_.NoteFailure(now_)) {
    EvictAll();  // No job is to blame, and another server may be able to run them.
  } else if (code == absl::StatusCode::kPermissionDenied) {
    Enter(run.record, v1::JOB_STATE_PAUSED,
          absl::StrCat(ended.message(), "; resume it when the operator has mended that"));
  } else if (code == absl::StatusCode::kDataLoss &&
             ledger_.DiscardCheckpoint(run.record.job().id())) {
    // From the start of its leg the job computes the same bits again.
    LogWarning("a checkpoint is damaged, so its job starts over",
               {{"job", run.record.job().id()}, {"cause", ended.message()}});
  } else if (own_fault || code == absl::StatusCode::kDataLoss) {
    Fail(run.record, code, ended.message());
  } else {
    ChargeRetry(run, device, code == absl::StatusCode::kOk ? absl::StatusCode::kInternal : code,
                absl::StrCat(device.device().name(), " gave up: ", ended.message()));
  }
  run.attempt.NoteGone(device);
}

void Dispatcher::OnLost(pool::Supervisor& device, const std::string& failure) {
  const bool in_company = device.device().running_jobs() > 1;
  for (auto& [id, run] : runs_) {
    if (!run.attempt.Has(device)) continue;
    Accrue(run);
    // A job that only lay on the device is not to blame.
    if (!failure.empty() && run.attempt.occupying() && IsLive(run.attempt, run.record)) {
      ChargeRetry(run, device, absl::StatusCode::kInternal, failure, in_company);
    }
    run.attempt.NoteGone(device);
  }
}

pool::Suspect Dispatcher::SuspectOn(const pool::Supervisor& device) const {
  const auto run = runs_.find(device.device().job_id());
  if (run == runs_.end()) return {.name = device.device().job_id()};
  const Record& record = run->second.record;
  return {.name = SuspectName(record.job()),
          .fails_elsewhere = std::ranges::count(record.failed_devices(), device.device().id()) <
                             record.failed_devices_size()};
}

absl::Duration Dispatcher::CheckForHang(Run& run) {
  const Attempt::Stall stall = run.attempt.LongestStall(now_);
  if (const absl::Duration limit = options_.pool.HangLimit(); stall.length > limit) {
    stall.device->Fail(metrics::RestartCause::kHang,
                       absl::StrCat("hung: no progress in ", absl::FormatDuration(limit)));
  }
  return stall.length;
}

void Dispatcher::NoteSuccess(Run& run) {
  const v1::Job& job = run.record.job();
  for (const std::string& id : run.record.failed_devices()) {
    if (pool::Supervisor* failed = pool_.Find(id))
      failed->ConfirmStrike(SuspectName(job), job.id());
  }
  run.record.clear_failed_devices();
  run.record.clear_lost_servers();
  scheduler_->SetSmall(job.id(), MayRunTogether(run.record), now_);
  for (pool::Supervisor* member : run.attempt.devices()) member->NoteSuccess();
}

bool Dispatcher::MayRunTogether(const Record& record) {
  return record.failures() == 0 && record.lost_servers() < kMostLostServers / 2 &&
         protocol::IsSmall(record.job().spec(), record.job().body_count());
}

void Dispatcher::NoteServerLost(Record& record) {
  if (record.job().state() != v1::JOB_STATE_RUNNING) return;
  record.set_lost_servers((record.lost_servers() + 1) % kMostLostServers);
  if (record.lost_servers() > 0) return;
  Enter(
      record, v1::JOB_STATE_PAUSED,
      absl::StrCat("its server was lost ", kMostLostServers,
                   " times before it reached a checkpoint, so it may be the cause, as by using up "
                   "the memory; resume it to try again"));
}

void Dispatcher::ChargeRetry(Run& run, const pool::Supervisor& device, absl::StatusCode code,
                             const std::string& failure, bool in_company) {
  Record& record = run.record;
  const std::string& device_id = device.device().id();
  for (const std::string& id : record.failed_devices()) {
    pool::Supervisor* const earlier = pool_.Find(id);
    if (earlier != nullptr && earlier != &device)
      earlier->WithdrawStrike(SuspectName(record.job()));
  }
  if (std::ranges::count(record.failed_devices(), device_id) > 0 &&
      std::ranges::count(record.avoided_devices(), device_id) == 0) {
    record.add_avoided_devices(device_id);
  }
  record.add_failed_devices(device_id);
  record.set_failures(record.failures() + 1);
  if (record.failures() > options_.max_retries && !in_company) {
    Fail(record, code,
         absl::StrCat("the job failed ", record.failures(),
                      " times in a row and is not tried again; the last time, ", failure,
                      ". Try another device, precision or driver"));
    return;
  }
  record.mutable_job()->set_retries(record.job().retries() + 1);
  metrics_.JobRetried();
  LogInfo("job will be tried again", {{"job", record.job().id()}, {"cause", failure}});
}

}  // namespace orrery::jobs
