#include "server/jobs/loop.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "base/status_macros.h"

namespace orrery::jobs {

struct Loop::Call {
  explicit Call(const Task& to_run) : task(&to_run) {}

  void Run() {
    const absl::MutexLock lock(&running);
    if (task != nullptr) (*task)();
  }

  // Fails while the task runs, since it uses its caller's stack.
  bool Withdraw() {
    if (!running.TryLock()) return false;
    task = nullptr;
    running.Unlock();
    return true;
  }

  absl::Mutex running;
  const Task* task ABSL_GUARDED_BY(running);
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
  RETURN_IF_ERROR(CheckMoving());
  const auto call = std::make_shared<Call>(task);
  {
    const absl::MutexLock lock(&mutex_);
    (writes ? writes_ : reads_).push_back(call);
  }
  while (!call->done.WaitForNotificationWithTimeout(patience_ / 10)) {
    if (absl::Status stuck = CheckMoving(); !stuck.ok() && call->Withdraw()) return stuck;
  }
  return call->status;
}

absl::Status Loop::CheckMoving() {
  const absl::MutexLock lock(&mutex_);
  if (MonotonicNow() - turn_start_ <= patience_) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the server has waited over ",
                                             absl::FormatDuration(patience_),
                                             " for its volume or its job database"));
}

bool Loop::HasWork() const { return stopping_ || woken_ || !reads_.empty() || !writes_.empty(); }

void Loop::Work(const std::function<Settled()>& settle) {
  absl::Time due = MonotonicNow();
  while (true) {
    mutex_.Lock();
    turn_start_ = absl::InfiniteFuture();
    mutex_.AwaitWithTimeout(absl::Condition(this, &Loop::HasWork), due - MonotonicNow());
    turn_start_ = MonotonicNow();
    const auto reads = std::exchange(reads_, {});
    const auto writes = std::exchange(writes_, {});
    const bool woken = std::exchange(woken_, false);
    const bool stopping = stopping_;
    mutex_.Unlock();
    if (stopping) return;

    for (const auto& call : reads) {
      call->Run();
      call->done.Notify();
    }
    if (writes.empty() && !woken && MonotonicNow() < due) continue;
    for (const auto& call : writes) call->Run();
    const Settled settled = settle();
    due = MonotonicNow() + settled.rest;
    for (const auto& call : writes) {
      call->status = settled.committed;
      call->done.Notify();
    }
  }
}

absl::Time MonotonicNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace orrery::jobs
