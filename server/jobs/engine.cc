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
// By then another server has long had the loaded jobs, unless the database itself is down.
constexpr absl::Duration kLongestOutage = absl::Minutes(1);
constexpr char kOutOfReach[] = "the server has lost touch with its job database or its volume";
// So that a backlog of old jobs does not keep callers waiting.
constexpr int kExpiriesPerTick = 128;

}  // namespace

Engine::Engine(const Options& options, std::unique_ptr<Store> store, const DataFolder& folder,
               Janitor& janitor, Watchers& watchers, CallCounts& calls, metrics::Metrics& metrics,
               Dialler::Dial dial, std::function<void()> wake)
    : options_(options),
      metrics_(metrics),
      wake_(std::move(wake)),
      ledger_(std::move(store), folder, janitor, watchers, metrics),
      disk_(folder, options.min_free_disk_bytes),
      dispatcher_(options, ledger_, disk_, metrics),
      cluster_(ledger_.shared() == nullptr
                   ? nullptr
                   : std::make_unique<Cluster>(options, ledger_, dispatcher_, calls, metrics,
                                               std::move(dial), wake_)),
      requests_(options, ledger_, dispatcher_, disk_, cluster_.get()) {}

absl::Status Engine::Open() {
  RETURN_IF_ERROR(dispatcher_.OpenPool(wake_));
  if (cluster_) return cluster_->Join(MonotonicNow());
  // In a commit of its own, which writes nothing: leftovers may be what fills the disk.
  ledger_.TidyAll();
  RETURN_IF_ERROR(ledger_.Commit());
  return dispatcher_.Recover(/*after_crash=*/true);
}

Loop::Settled Engine::Settle() {
  const absl::Time now = MonotonicNow();
  if (now >= next_housekeeping_) KeepHouse(now);
  const bool recovered = !store_error_.ok() && now >= next_recovery_ && Recover(now);
  if (cluster_) {
    NoteOutage(now);
    cluster_->TakeNews(now);
    NoteOutage(now);
  }
  dispatcher_.SetStoppage(Stoppage());
  absl::Time next = absl::InfiniteFuture();
  if (outage_.ok() || !dispatcher_.HasLoadedJobs()) next = dispatcher_.Advance(now);

  if (cluster_) {
    if (const absl::Status volume = cluster_->CheckVolume(); !volume.ok()) {
      OnFailedCommit(volume, now);
    }
  }
  dispatcher_.Flush(/*committed=*/false);
  absl::Status committed = ledger_.Commit();
  if (!committed.ok()) {
    OnFailedCommit(committed, now);
  } else if (recovered) {
    store_error_ = absl::OkStatus();
    LogInfo("the job database takes writes again");
  }
  dispatcher_.Flush(/*committed=*/true);
  if (cluster_) {
    if (const absl::Status kept = cluster_->KeepUp(now); !kept.ok()) OnFailedCommit(kept, now);
    NoteOutage(now);
    next = std::min(next, cluster_->next());
    if (!committed.ok()) committed = absl::UnavailableError(kOutOfReach);
  }
  dispatcher_.SetStoppage(Stoppage());
  return {std::move(committed), std::min(next, next_housekeeping_) - MonotonicNow()};
}

bool Engine::Recover(absl::Time now) {
  if (!outage_.ok()) return false;
  next_recovery_ = now + kRecoveryInterval;
  if (cluster_) return cluster_->Join(now).ok();
  ledger_.store().Touch();
  return dispatcher_.Recover().ok();
}

void Engine::NoteOutage(absl::Time now) {
  const absl::Status before = std::exchange(outage_, cluster_->CheckConnection());
  if (before.ok() && !outage_.ok()) {
    outage_start_ = now;
    LogWarning("lost the job database", {{"cause", outage_}});
  } else if (outage_.ok() && !before.ok()) {
    LogInfo("connected to the job database again");
  }
}

absl::Status Engine::CheckHealth() const {
  RETURN_IF_ERROR(outage_);
  RETURN_IF_ERROR(CheckOpen());
  RETURN_IF_ERROR(store_error_);
  RETURN_IF_ERROR(disk_.fault());
  return dispatcher_.pool().CheckHealth();
}

void Engine::BeginShutdown() {
  shutting_down_ = true;
  dispatcher_.EvictAll();
}

void Engine::EndShutdown() {
  dispatcher_.Abandon();
  if (cluster_) cluster_->Leave();
}

absl::Status Engine::CheckOpen() const {
  if (shutting_down_) return absl::UnavailableError("the server is shutting down");
  if (cluster_ && !(store_error_.ok() && outage_.ok() && disk_.fault().ok())) {
    return absl::UnavailableError(kOutOfReach);
  }
  return absl::OkStatus();
}

absl::Status Engine::CheckReachable() {
  if (!cluster_ || ledger_.shared()->connection().status().ok()) return absl::OkStatus();
  return absl::UnavailableError(kOutOfReach);
}

void Engine::KeepHouse(absl::Time now) {
  next_housekeeping_ = now + kTick;
  disk_.Check(now);
  if (!outage_.ok()) {
    if (now - outage_start_ > options_.lease) ledger_.AnnounceAll();  // That ends their streams.
    if (now - outage_start_ > kLongestOutage) OnFailedCommit(outage_, now);
  }
  if (cluster_ && !cluster_->leads()) {
    ledger_.CountJobs(false);
    metrics_.SetLongestWait(absl::ZeroDuration());
    return;
  }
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
    if (cluster_) {  // Another server may have it, or have continued it just now.
      const auto record = dispatcher_.Find(oldest->id).value_or(std::nullopt);
      if (!record || record->job().state() != state || !dispatcher_.Secure(*record).ok()) return;
    }
    dispatcher_.Remove(oldest->id);
  }
}

std::string Engine::Stoppage() const {
  if (const absl::Status open = CheckOpen(); !open.ok()) return std::string(open.message());
  if (disk_.full()) return "the server's disk is full; the job goes on when there is room";
  if (!disk_.fault().ok()) return "the server cannot write to its data folder; its log says why";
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
  if (cluster_) cluster_->Forfeit();
}

}  // namespace orrery::jobs
