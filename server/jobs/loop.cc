#include "server/jobs/loop.h"

#include <chrono>
#include <utility>

#include "absl/synchronization/notification.h"

namespace orrery::jobs {

struct Loop::Call {
  const Task& task;
  absl::Status status;
  absl::Notification done;
};

void Loop::Start(std::function<Settled()> settle) {
  thread_ = std::thread([this, settle = std::move(settle)] { Work(settle); });
}

void Loop::Stop() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  if (thread_.joinable()) thread_.join();
}

void Loop::Wake() {
  const absl::MutexLock lock(&mutex_);
  woken_ = true;
}

absl::Status Loop::Await(const Task& task, bool writes) {
  Call call{task};
  {
    const absl::MutexLock lock(&mutex_);
    (writes ? writes_ : reads_).push_back(&call);
  }
  call.done.WaitForNotification();
  return call.status;
}

bool Loop::HasWork() const { return stopping_ || woken_ || !reads_.empty() || !writes_.empty(); }

void Loop::Work(const std::function<Settled()>& settle) {
  absl::Time due = MonotonicNow();
  while (true) {
    mutex_.LockWhenWithTimeout(absl::Condition(this, &Loop::HasWork), due - MonotonicNow());
    const std::vector<Call*> reads = std::exchange(reads_, {});
    const std::vector<Call*> writes = std::exchange(writes_, {});
    const bool woken = std::exchange(woken_, false);
    const bool stopping = stopping_;
    mutex_.Unlock();
    if (stopping) return;

    for (Call* call : reads) {
      call->task();
      call->done.Notify();
    }
    if (writes.empty() && !woken && MonotonicNow() < due) continue;
    for (Call* call : writes) call->task();
    const Settled settled = settle();
    due = MonotonicNow() + settled.rest;
    for (Call* call : writes) {
      call->status = settled.committed;
      call->done.Notify();
    }
  }
}

absl::Time MonotonicNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace orrery::jobs
