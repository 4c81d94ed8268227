// The waits on PostgreSQL that must stay off the Loop: for a connection, and for hints.
#ifndef ORRERY_SERVER_JOBS_DIALLER_H_
#define ORRERY_SERVER_JOBS_DIALLER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/jobs/postgres.h"

namespace orrery::jobs {

// Has a thread and a connection of its own, which it makes again whenever it is lost. Thread-safe.
class Dialler {
 public:
  using Dial = std::function<absl::StatusOr<std::unique_ptr<postgres::Connection>>()>;

  // Both functions run on its thread. `wake` says that a hint or a connection can be taken.
  Dialler(Dial dial, std::function<void()> wake)
      : dial_(std::move(dial)), wake_(std::move(wake)), thread_(&Dialler::Work, this) {}
  ~Dialler();

  // A new connection, or why the last try failed. Null while a try is under way. It never waits.
  absl::StatusOr<std::unique_ptr<postgres::Connection>> TakeConnection();

  // Whether another server has committed since the last TakeHint. Hints can be lost.
  bool has_hint() const { return hinted_; }
  void TakeHint() { hinted_ = false; }
  void IgnoreHintsOf(int64_t lease) { own_lease_ = lease; }

 private:
  void Work();
  void Listen(std::unique_ptr<postgres::Connection>& listener);

  const Dial dial_;
  const std::function<void()> wake_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> wanted_ = false;
  std::atomic<bool> hinted_ = false;
  std::atomic<int64_t> own_lease_ = 0;
  absl::Mutex mutex_;
  absl::StatusOr<std::unique_ptr<postgres::Connection>> spare_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::thread thread_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_DIALLER_H_
