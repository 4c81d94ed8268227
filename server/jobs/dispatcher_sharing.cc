// The part of Dispatcher that takes jobs from a shared store, and gives them back.
#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/loop.h"

namespace orrery::jobs {
namespace {

// By then the server that had a job's lock has nearly always committed, and the news says so.
constexpr absl::Duration kSecondLook = absl::Milliseconds(100);

// Each server reads the progress of every job, so a large pool writes it less often.
constexpr absl::Duration kLeastProgressInterval = absl::Milliseconds(500);
constexpr absl::Duration kProgressIntervalPerPeer = absl::Milliseconds(20);

bool IsClaimable(const Record& record) {
  return record.owner() == 0 && record.job().state() == v1::JOB_STATE_QUEUED;
}

}  // namespace

void Dispatcher::Offer(const Record& record) {
  Forget(record.job().id());
  if (IsClaimable(record)) Enqueue(record);
}

void Dispatcher::Forget(const std::string& id) {
  missed_.erase(id);
  scheduler_->Remove(id, now_);
}

std::optional<Record> Dispatcher::Claim(const scheduler::Action& action) {
  const std::string& id = action.job_id;
  std::optional<Record> record = shared_->Lock(id).value_or(std::nullopt);
  const bool free = record && IsClaimable(*record);
  if (!free) metrics_.JobClaimed(false);
  behind_ |= !free;
  if (!free || !ReserveDevices(record->job(), action.devices)) {
    LookAgainLater(id);
    return std::nullopt;
  }
  metrics_.JobClaimed(true);
  record->set_owner(shared_->lease());
  return record;
}

// If the other server does not commit, no news will come.
void Dispatcher::LookAgainLater(const std::string& id) {
  Forget(id);
  missed_[id] = now_ + kSecondLook;
  decide_again_ = true;
}

// The offset is kept while it is about right, so that jobs keep their order.
absl::Time Dispatcher::OnOwnClock(absl::Time time) {
  const absl::Duration offset = absl::Now() - MonotonicNow();
  if (absl::AbsDuration(offset - clock_offset_) > absl::Seconds(1)) clock_offset_ = offset;
  return time - clock_offset_;
}

bool Dispatcher::ReserveDevices(const v1::Job& job, const std::vector<std::string>& devices) {
  const auto& quota_of = options_.scheduler.device_quota;
  const int quota = shared_ != nullptr && quota_of ? quota_of(job.user()) : 0;
  if (quota <= 0) return true;
  std::set<std::string> here;
  for (const auto& [id, run] : runs_) {
    const v1::Job& other = run.record.job();
    if (other.user() != job.user() || other.state() != v1::JOB_STATE_RUNNING) continue;
    for (const v1::Placement& placement : other.placements()) here.insert(placement.device_id());
  }
  const size_t before = here.size();
  here.insert(devices.begin(), devices.end());
  if (here.size() == before) return true;  // It joins others.
  int elsewhere = quota;  // Until the next count, if another server is starting one of the user's.
  if (shared_->LockName("devices of " + job.user()).value_or(false)) {
    if (auto counts = shared_->DevicesElsewhere(); counts.ok()) elsewhere = (*counts)[job.user()];
  }
  scheduler_->SetDevicesElsewhere(job.user(), elsewhere);
  return std::ssize(here) + elsewhere <= quota;
}

void Dispatcher::MarkRiders() {
  std::set<std::string> counted;
  // Those that count now come first, so that they go on counting.
  for (const bool rode : {false, true}) {
    for (auto& [id, run] : runs_) {
      const v1::Job& job = run.record.job();
      if (run.deleted || job.state() != v1::JOB_STATE_RUNNING || run.record.rides() != rode)
        continue;
      const bool rides = !counted.insert(job.placements(0).device_id()).second;
      if (rides == rode) continue;
      run.record.set_rides(rides);
      ledger_.Save(run.record);
    }
  }
}

void Dispatcher::Release(Record& record) {
  record.clear_owner();
  if (record.job().state() == v1::JOB_STATE_RUNNING) {
    ledger_.SaveAs(record, v1::JOB_STATE_QUEUED, "").IgnoreError();
  } else {
    ledger_.Save(record);
  }
  ledger_.Tidy(record.job().id());
  Offer(record);
}

absl::Status Dispatcher::Secure(const Record& record, v1::JobState wish, const std::string& why) {
  const std::string& id = record.job().id();
  if (shared_ == nullptr || FindRun(id) != nullptr) return absl::OkStatus();
  if (record.owner() == 0) {
    ASSIGN_OR_RETURN(const std::optional<Record> locked, shared_->Lock(id));
    if (locked && locked->attempt() == record.attempt() &&
        ToTime(locked->state_time()) == ToTime(record.state_time())) {
      return absl::OkStatus();
    }
  } else if (wish != v1::JOB_STATE_UNSPECIFIED && !IsFinal(record.job().state())) {
    shared_->Ask(record, wish, why);
  }
  return absl::AbortedError("another server has job " + id);
}

void Dispatcher::TakeNews(const PostgresStore::News& news, absl::Time now) {
  now_ = now;
  behind_ = false;
  if (news.gap) {
    ledger_.AnnounceAll();
    // An error ends the connection, and the next one begins with a gap too.
    shared_
        ->ListUnfinished([&](int64_t, const Record& record) {
          if (FindRun(record.job().id()) == nullptr) Offer(record);
          return true;
        })
        .IgnoreError();
  }
  for (const PostgresStore::Change& change : news.changes) {
    ledger_.Announce(change.id);
    if (FindRun(change.id) != nullptr) continue;
    change.waiting ? Offer(*change.waiting) : Forget(change.id);
  }
  for (const PostgresStore::Wish& wish : news.wishes) {
    Run* const run = FindRun(wish.id);
    if (run != nullptr && !run->deleted && run->record.attempt() == wish.attempt) {
      Enter(run->record, wish.state, wish.reason);
    }
  }
  for (const auto& [id, due] : std::map(missed_)) {
    if (now < due) continue;
    const absl::StatusOr<std::optional<Record>> found = shared_->Find(id);
    if (absl::IsUnavailable(found.status())) return;
    const std::optional<Record> record = found.value_or(std::nullopt);
    record ? Offer(*record) : Forget(id);
  }
}

void Dispatcher::SetPeers(const std::vector<scheduler::Peer>& peers) {
  scheduler_->SetPeers(peers);
  progress_interval_ =
      std::max(kLeastProgressInterval, std::ssize(peers) * kProgressIntervalPerPeer);
}

absl::Status Dispatcher::ShareUsage() {
  ASSIGN_OR_RETURN(const auto usage, shared_->ShareUsage(scheduler_->TakeCharges(),
                                                         options_.scheduler.usage_half_life));
  ASSIGN_OR_RETURN(const auto devices, shared_->DevicesElsewhere());
  scheduler_->SetUsage(usage, devices);
  return absl::OkStatus();
}

}  // namespace orrery::jobs
