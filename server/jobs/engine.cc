#include "server/jobs/engine.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/jobs/life_cycle.h"

namespace orrery::jobs {
namespace {

// How late a limit, a hang or a full disk can be noticed. Nothing on a job's path waits for it.
constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr absl::Duration kRecoveryInterval = absl::Seconds(1);
// So that a backlog of old jobs does not keep callers waiting.
constexpr int kExpiriesPerTick = 128;

}  // namespace

Engine::Engine(const Options& options, std::unique_ptr<Store> store, const DataFolder& folder,
               Janitor& janitor, Watchers& watchers, metrics::Metrics& metrics)
    : options_(options),
      metrics_(metrics),
      ledger_(std::move(store), folder, janitor, watchers, metrics),
      disk_(folder, options.min_free_disk_bytes),
      dispatcher_(options, ledger_, disk_, metrics),
      requests_(options, ledger_, dispatcher_, disk_) {}

absl::Status Engine::Open(const std::function<void()>& wake) {
  RETURN_IF_ERROR(dispatcher_.OpenPool(wake));
  // In a commit of its own, which writes nothing: leftovers may be what fills the disk.
  ledger_.TidyAll();
  RETURN_IF_ERROR(ledger_.Commit());
  return dispatcher_.Recover();
}

Loop::Settled Engine::Settle() {
  const absl::Time now = MonotonicNow();
  if (now >= next_housekeeping_) KeepHouse(now);
  bool recovered = false;
  if (!store_error_.ok() && now >= next_recovery_) {
    next_recovery_ = now + kRecoveryInterval;
    ledger_.store().Touch();
    recovered = dispatcher_.Recover().ok();
  }
  dispatcher_.SetStoppage(Stoppage());
  const absl::Time next = dispatcher_.Advance(now);

  dispatcher_.Flush(/*committed=*/false);
  absl::Status committed = ledger_.Commit();
  if (!committed.ok()) {
    OnFailedCommit(committed, now);
  } else if (recovered) {
    store_error_ = absl::OkStatus();
    LogInfo("the job database takes writes again");
  }
  dispatcher_.Flush(/*committed=*/true);
  dispatcher_.SetStoppage(Stoppage());
  return {std::move(committed), std::min(next, next_housekeeping_) - MonotonicNow()};
}

absl::Status Engine::CheckHealth() const {
  RETURN_IF_ERROR(CheckOpen());
  RETURN_IF_ERROR(store_error_);
  return dispatcher_.pool().CheckHealth();
}

void Engine::BeginShutdown() {
  shutting_down_ = true;
  dispatcher_.EvictAll();
}

absl::Status Engine::CheckOpen() const {
  return shutting_down_ ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

void Engine::KeepHouse(absl::Time now) {
  next_housekeeping_ = now + kTick;
  disk_.Check(now);
  if (options_.expire_after != absl::InfiniteDuration() && store_error_.ok()) {
    for (const v1::JobState state : kFinalStates) Expire(state);
  }
  const auto oldest = ledger_.store().Oldest(v1::JOB_STATE_QUEUED).value_or(std::nullopt);
  metrics_.SetLongestWait(oldest ? absl::Now() - oldest->state_time : absl::ZeroDuration());
}

void Engine::Expire(v1::JobState state) {
  const absl::Time cutoff = absl::Now() - options_.expire_after;
  for (int count = 0; count < kExpiriesPerTick; ++count) {
    const auto oldest = ledger_.store().Oldest(state).value_or(std::nullopt);
    if (!oldest || oldest->state_time > cutoff) return;
    dispatcher_.Remove(oldest->id);
  }
}

std::string Engine::Stoppage() const {
  if (const absl::Status open = CheckOpen(); !open.ok()) return std::string(open.message());
  if (disk_.full()) return "the server's disk is full; the job goes on when there is room";
  if (!store_error_.ok()) return "the server cannot write to its job database; its log says why";
  return "";
}

void Engine::OnFailedCommit(const absl::Status& status, absl::Time now) {
  if (store_error_.ok()) {
    LogError("cannot write to the job database, so jobs wait", {{"cause", status}});
    next_recovery_ = now;
  }
  store_error_ = status;
  if (absl::IsResourceExhausted(status)) disk_.NoteFull(now);
  dispatcher_.Abandon();
}

}  // namespace orrery::jobs
