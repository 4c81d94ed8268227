// A probe or a worker: a child process, and the socket to it.
#ifndef ORRERY_SERVER_POOL_PROCESS_H_
#define ORRERY_SERVER_POOL_PROCESS_H_

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/file.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::pool {

// Owns the child, which leads a process group of its own, and two threads that do the blocking
// reads and writes, so that no state of the child can block a caller. Thread-safe.
class Process {
 public:
  struct Exit {
    std::string how;       // Such as "was killed by signal 11 (Segmentation fault)".
    bool garbage = false;  // It was killed for sending bytes that are no message.
  };
  struct News {
    std::deque<protocol::Report> reports;
    std::optional<Exit> exit;  // After the last report.
  };

  // Starts this program again with `arguments`. `wake` is called, from another thread, whenever
  // there is news.
  static absl::StatusOr<std::unique_ptr<Process>> Spawn(std::vector<std::string> arguments,
                                                        std::function<void()> wake);
  // Kills the child and waits for it.
  ~Process();

  pid_t pid() const { return pid_; }
  void Send(protocol::Command command);
  // A child whose reports are not taken is made to wait, so they never pile up.
  News Take();
  // Returns at once; an Exit follows.
  void Kill();

 private:
  Process(pid_t pid, Descriptor socket, std::function<void()> wake);
  void ReadReports();
  void WriteCommands();
  bool CanQueueReport() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool WriterHasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const pid_t pid_;
  const Descriptor socket_;
  const std::function<void()> wake_;
  absl::Mutex mutex_;
  News news_ ABSL_GUARDED_BY(mutex_);
  std::deque<protocol::Command> commands_ ABSL_GUARDED_BY(mutex_);
  bool killed_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread reader_;
  std::thread writer_;
};

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_PROCESS_H_
