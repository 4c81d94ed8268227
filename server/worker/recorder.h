// Stores and reports a job's output on a thread of its own, so that the device goes on meanwhile.
#ifndef ORRERY_SERVER_WORKER_RECORDER_H_
#define ORRERY_SERVER_WORKER_RECORDER_H_

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "orrery/v1/orrery.pb.h"
#include "server/protocol/protocol.pb.h"
#include "server/worker/stored_bodies.h"

namespace orrery::worker {

// Bodies on their way to disk, as a frame or else as a checkpoint.
struct Snapshot {
  std::shared_ptr<const Identities> identities;
  physics::Motion motion;
  std::vector<physics::Field> field;
  std::optional<v1::Frame> frame;
  std::vector<v1::StreamFramesResponse> items;  // The frame's events or outcomes.
  std::optional<v1::Event> halt;
  protocol::Checkpoint checkpoint;
  std::string integrator_state;  // If not empty, it is the checkpoint in place of the bodies.
};

// Called from the job's thread alone. News is reported in the order given, once it is durable.
// What comes close together shares one sync and one report. After a failed write nothing is lost:
// the recorder stands still until Retry.
class Recorder {
 public:
  struct Hooks {
    std::function<void(protocol::JobUpdate)> report;
    std::function<void()> tick;
  };

  Recorder(const protocol::Start& start, Hooks hooks);
  ~Recorder() { Close(); }

  // One with its arrays already allocated, if there is one.
  Snapshot Spare();
  void Add(Snapshot snapshot);
  // The plan, progress or shares; a field replaces its earlier value.
  void Note(const protocol::JobUpdate& news);

  enum class Goal { kRoom, kAllStored };
  // Waits a short while for the goal. UNAVAILABLE means not yet, and any other error is a write's.
  // Once all is stored, the recorder reports nothing until TakeNews has been called.
  absl::Status Await(Goal goal);
  protocol::JobUpdate TakeNews();

  // Abandons what is not stored yet, and returns the news that is not reported yet.
  protocol::JobUpdate Close();

  bool HasRoom() const;
  absl::Status status() const;
  void Retry();
  std::optional<protocol::Checkpoint> latest_checkpoint() const;

  // Of the snapshots that it holds.
  int64_t bytes() const;

 private:
  void Work();
  absl::StatusOr<protocol::JobUpdate> Store(const std::vector<const Snapshot*>& batch);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const protocol::Start& start_;
  const Hooks hooks_;
  const int64_t snapshot_bytes_;
  const size_t capacity_;
  // The thread's own.
  framelog::Writer frames_;
  int checkpoints_ = 0;

  mutable absl::Mutex mutex_;
  std::deque<Snapshot> queue_ ABSL_GUARDED_BY(mutex_);  // Each stays until it is durable.
  std::vector<Snapshot> spares_ ABSL_GUARDED_BY(mutex_);
  std::optional<protocol::JobUpdate> news_ ABSL_GUARDED_BY(mutex_);
  std::optional<protocol::Checkpoint> latest_checkpoint_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> abandoned_ = false;  // Set under the lock.
  std::thread thread_;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_RECORDER_H_
