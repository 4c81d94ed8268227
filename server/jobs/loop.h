// The one thread that owns the store, the queue and the pool, and commits for many callers at once.
#ifndef ORRERY_SERVER_JOBS_LOOP_H_
#define ORRERY_SERVER_JOBS_LOOP_H_

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace orrery::jobs {

// Works in turns. A turn answers the reads that have gathered, runs the writes that have gathered,
// and settles, which commits. So a read sees only what is durable, a lone write waits for nothing
// but its own sync, and under load one sync serves everybody. Thread-safe, but a task must not call
// Read or Write.
class Loop {
 public:
  using Task = std::function<void()>;
  struct Settled {
    absl::Status committed;
    absl::Duration rest;  // Settle again after this time, even with nothing to do.
  };

  // A turn that lasts longer than `patience` is stuck, as on a mount that hangs.
  explicit Loop(absl::Duration patience) : patience_(patience) {}
  ~Loop() { Stop(); }

  void Start(std::function<Settled()> settle);
  // No call of Read or Write may be waiting, or follow.
  void Stop();

  // Both wait for the task. Write also waits for the commit, and returns its outcome. While a turn
  // is stuck they give up with UNAVAILABLE: the task then never runs, or its commit is in doubt.
  absl::Status Read(const Task& task) { return Await(task, false); }
  absl::Status Write(const Task& task) { return Await(task, true); }

  // Asks for a turn that settles.
  void Wake();
  // UNAVAILABLE while a turn is stuck.
  absl::Status CheckMoving();

 private:
  struct Call;
  absl::Status Await(const Task& task, bool writes);
  void Work(const std::function<Settled()>& settle);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const absl::Duration patience_;
  absl::Mutex mutex_;
  std::vector<std::shared_ptr<Call>> reads_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Call>> writes_ ABSL_GUARDED_BY(mutex_);
  absl::Time turn_start_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

// A clock that never steps, for lengths of time.
absl::Time MonotonicNow();

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_LOOP_H_
