#include "server/pool/supervisor.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "proto/device_ids.h"
#include "server/protocol/launch.h"

namespace orrery::pool {
namespace {

using metrics::RestartCause;

// A build log can be far longer than a job's failure or a gRPC status may be.
constexpr size_t kMaxFaultBytes = 1000;

}  // namespace

Supervisor::Supervisor(v1::Device device, const Options& options, metrics::Metrics& metrics,
                       Listener& listener, std::function<void()> wake)
    : options_(options),
      metrics_(metrics),
      listener_(listener),
      wake_(std::move(wake)),
      device_(std::move(device)),
      health_(options),
      tested_(!device_.float64()) {
  Publish();
}

void Supervisor::Poll(absl::Time now) {
  if (!running_.empty()) {
    metrics_.AddDeviceWork(device_.id(), {.busy_seconds = absl::ToDoubleSeconds(now - now_)});
  }
  now_ = now;
  if (process_) TakeNews();
  if (alive()) CheckSilence();
  if (alive() && loaded_jobs_ == 0 && (drained_ || recycling_)) {
    if (recycling_) metrics_.WorkerRestarted(device_.id(), RestartCause::kLeak);
    Replace();
  }
  if (phase_ == Phase::kOff && !drained_ && device_.float64() && now >= health_.next_start()) {
    Start();
  }
}

void Supervisor::Flush() {
  if (phase_ == Phase::kReady) {
    for (protocol::Command& command : outbox_) process_->Send(std::move(command));
  }
  outbox_.clear();
}

void Supervisor::BeginRunning(const std::string& job_id) {
  running_.push_back(job_id);
  PublishRunning();
}

void Supervisor::EndRunning(const std::string& job_id) {
  if (std::erase(running_, job_id) > 0) PublishRunning();
}

void Supervisor::Fail(RestartCause cause, const std::string& how) {
  if (phase_ == Phase::kDying) return;
  failed_self_test_ = phase_ != Phase::kReady;
  tested_ = true;
  last_failure_ =
      absl::StrCat(failed_self_test_ ? "the self-test failed: " : "", "the worker ", how);
  metrics_.WorkerRestarted(device_.id(), failed_self_test_ ? RestartCause::kSelfTest : cause);
  health_.Failed(listener_.SuspectOn(*this), now_);
  const LogFields fields = {{"device", device_.index()},
                            {"name", device_.name()},
                            {"job", device_.job_id()},
                            {"cause", last_failure_}};
  if (health_.quarantined()) {
    LogError("device quarantined", fields);
  } else {
    LogWarning("worker failed", fields);
  }
  Kill(absl::StrCat("the worker of ", device_.name(), " ", how));
}

void Supervisor::WithdrawStrike(const std::string& suspect) {
  health_.Withdraw(suspect);
  Publish();
}

void Supervisor::Replace() {
  if (alive()) Kill("");
}

void Supervisor::SetDrained(bool drained) {
  if (drained == drained_) return;
  drained_ = drained;
  if (!drained) health_.Forgive();
  Publish();
}

bool Supervisor::sound() const {
  return device_.float64() &&
         (drained_ || (tested_ && !health_.quarantined() && !failed_self_test_));
}

void Supervisor::Start() {
  auto process = Process::Spawn({protocol::kWorkerArgument, OwnDeviceId(device_.id())}, wake_);
  if (!process.ok()) {
    Fail(RestartCause::kSelfTest, absl::StrCat("did not start: ", process.status().message()));
    return;
  }
  process_ = *std::move(process);
  phase_ = Phase::kTesting;
  status_ = {};
  silence_ = {};
  leak_ = {};
  Publish();
}

void Supervisor::TakeNews() {
  Process::News news = process_->Take();
  for (protocol::Report& report : news.reports) {
    if (alive()) Handle(report);
  }
  if (!news.exit) return;
  Fail(news.exit->garbage ? RestartCause::kFault : RestartCause::kCrash, news.exit->how);
  process_.reset();
  phase_ = Phase::kOff;
  device_.set_memory_used_bytes(0);
  Publish();
}

void Supervisor::Handle(protocol::Report& report) {
  if (phase_ == Phase::kReady) ++reports_;
  if (report.has_status()) Handle(report.status());
  if (report.has_fault()) {
    Fail(RestartCause::kFault,
         absl::StrCat("reported ", Quoted(report.fault().message(), kMaxFaultBytes)));
  } else if (report.has_ready() && phase_ == Phase::kTesting) {
    BecomeReady(report.ready().device());
  } else if (report.has_job() && phase_ == Phase::kReady) {
    listener_.OnUpdate(*this, *report.mutable_job());
  } else if (report.kind_case() != protocol::Report::KIND_NOT_SET || !report.has_status()) {
    Fail(RestartCause::kFault, "sent garbage (a report out of turn)");
  }
}

void Supervisor::Handle(const protocol::Status& status) {
  metrics_.AddDeviceWork(
      device_.id(),
      {.interactions = status.interactions() - status_.interactions(),
       .steps = status.steps() - status_.steps(),
       .buffer_allocations = status.buffer_allocations() - status_.buffer_allocations(),
       .buffer_reuses = status.buffer_reuses() - status_.buffer_reuses()});
  metrics_.SetWorkerUnaccountedBytes(device_.id(), status.unaccounted_bytes());
  status_ = status;
  device_.set_memory_used_bytes(status.device_bytes());
  if (phase_ == Phase::kReady && !recycling_) {
    const int64_t growth = leak_.Observe(status.unaccounted_bytes());
    recycling_ = growth > options_.max_leak_bytes;
    if (recycling_) {
      LogWarning("worker leaks memory, and will be replaced at a checkpoint",
                 {{"device", device_.index()}, {"growth_bytes", growth}});
    }
  }
  Publish();
}

void Supervisor::BecomeReady(const v1::Device& measured) {
  device_.set_memory_bytes(measured.memory_bytes());
  device_.set_mixed_interactions_per_second(measured.mixed_interactions_per_second());
  device_.set_double_interactions_per_second(measured.double_interactions_per_second());
  phase_ = Phase::kReady;
  silence_ = {};
  tested_ = true;
  failed_self_test_ = false;
  last_failure_.clear();
  health_.PassedSelfTest(now_);
  LogInfo("device ready",
          {{"device", device_.index()}, {"name", device_.name()}, {"pid", process_->pid()}});
  Publish();
}

void Supervisor::CheckSilence() {
  const absl::Duration limit =
      phase_ == Phase::kTesting ? options_.start_timeout : options_.HangLimit();
  if (silence_.Observe(reports_, now_) > limit) {
    Fail(RestartCause::kHang, absl::StrCat("hung: no answer in ", absl::FormatDuration(limit)));
  }
}

void Supervisor::Kill(const std::string& failure) {
  if (process_) process_->Kill();
  phase_ = process_ ? Phase::kDying : Phase::kOff;
  recycling_ = false;
  outbox_.clear();
  Publish();
  listener_.OnLost(*this, failure);
}

void Supervisor::PublishRunning() {
  device_.set_job_id(running_.empty() ? "" : running_.front());
  device_.set_running_jobs(static_cast<int>(running_.size()));
  Publish();
}

void Supervisor::Publish() {
  const auto set = [&](v1::DeviceState state, std::string reason) {
    device_.set_state(state);
    device_.set_state_reason(std::move(reason));
  };
  if (!device_.float64()) {
    set(v1::DEVICE_STATE_QUARANTINED, "it does not compute in float64");
  } else if (drained_) {
    set(process_ ? v1::DEVICE_STATE_DRAINING : v1::DEVICE_STATE_DRAINED,
        "an operator asked for it");
  } else if (health_.quarantined()) {
    set(v1::DEVICE_STATE_QUARANTINED,
        absl::StrCat("it kept failing, and is tested again at least every ",
                     absl::FormatDuration(options_.reprobe_interval), "; last, ", last_failure_));
  } else if (recycling_) {
    set(v1::DEVICE_STATE_STARTING, "its worker leaks memory, and is being replaced");
  } else if (phase_ != Phase::kReady) {
    set(v1::DEVICE_STATE_STARTING, tested_ ? last_failure_ : "its first self-test has not ended");
  } else {
    set(device_.job_id().empty() ? v1::DEVICE_STATE_IDLE : v1::DEVICE_STATE_BUSY, "");
  }
  device_.set_worker_pid(alive() ? process_->pid() : 0);
  metrics_.SetDevice(device_);
}

}  // namespace orrery::pool
