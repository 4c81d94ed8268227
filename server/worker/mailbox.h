// Commands on their way to one job's thread.
#ifndef ORRERY_SERVER_WORKER_MAILBOX_H_
#define ORRERY_SERVER_WORKER_MAILBOX_H_

#include <deque>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::worker {

// Thread-safe.
class Mailbox {
 public:
  void Post(protocol::Command command) {
    const absl::MutexLock lock(&mutex_);
    commands_.push_back(std::move(command));
  }

  // The oldest command; none if there is none and `wait` is false.
  std::optional<protocol::Command> Take(bool wait) {
    const absl::MutexLock lock(&mutex_);
    if (wait) mutex_.Await(absl::Condition(this, &Mailbox::HasCommand));
    if (!HasCommand()) return std::nullopt;
    protocol::Command command = std::move(commands_.front());
    commands_.pop_front();
    return command;
  }

 private:
  bool HasCommand() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !commands_.empty(); }

  absl::Mutex mutex_;
  std::deque<protocol::Command> commands_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_MAILBOX_H_
