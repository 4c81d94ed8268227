// One loading of a job on its workers, and the commands that steer it there.
#ifndef ORRERY_SERVER_JOBS_ATTEMPT_H_
#define ORRERY_SERVER_JOBS_ATTEMPT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/pool/device_health.h"
#include "server/pool/exchange.h"
#include "server/pool/supervisor.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::jobs {

// Makes a team of workers look like one:
//
//   running -> holding -> held -> running, or holding again for a checkpoint
//   any phase -> dropping -> over
//
// It knows nothing of why. Not thread-safe.
class Attempt {
 public:
  enum class Phase { kRunning, kHolding, kHeld, kDropping, kOver };
  struct Stall {
    pool::Supervisor* device = nullptr;
    absl::Duration length;
  };

  // Sends `start` to each device, the leader first. Only a team needs an exchange.
  Attempt(const std::vector<pool::Supervisor*>& devices, protocol::Start start,
          pool::Exchange exchange, absl::Time now);

  Phase phase() const { return phase_; }
  // It is running, or has yet to stop.
  bool occupying() const { return occupying_; }
  // It has not run since a checkpoint was last asked for.
  bool checkpointed() const { return checkpointed_; }
  // The devices that still have it.
  std::vector<pool::Supervisor*> devices() const;
  bool Has(const pool::Supervisor& device) const;
  bool LedBy(const pool::Supervisor& device) const { return members_.front().device == &device; }

  void Resume(int64_t frame_limit, absl::Time now);
  void Hold(bool checkpoint);
  void Drop();

  // A worker has reported on the job.
  void NoteNews() { ++news_; }
  // A member has stopped; `asked` tells whether it says that it was asked to. Returns true if the
  // whole attempt has thereby become held.
  bool NoteHeld(const pool::Supervisor& device, bool asked);
  // A member no longer has the job. Drop the others.
  void NoteGone(const pool::Supervisor& device);

  // The running time since the last call.
  absl::Duration TakeRunTime(absl::Time now);
  // The member that has gone longest without a tick while it owes progress or an answer, if any. A
  // member that waits for another ticks, so only the one at fault stalls. Ticks are the whole
  // device's, so a job that runs beside others must send news too. Call it often.
  Stall LongestStall(absl::Time now);

 private:
  struct Member {
    pool::Supervisor* device;
    bool held = false;
    bool gone = false;
    pool::Watchdog watchdog;
  };

  void Enter(Phase phase, const protocol::Command& command);
  void Occupy(absl::Time now);

  std::string job_id_;
  pool::Exchange exchange_;
  std::vector<Member> members_;
  Phase phase_ = Phase::kRunning;
  bool occupying_ = false;
  bool checkpointed_ = false;
  absl::Time counted_until_;
  int64_t news_ = 0;
  pool::Watchdog silence_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_ATTEMPT_H_
