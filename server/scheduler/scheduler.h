// Which job runs where, and when. Policy alone: it does no I/O and reads no clock.
#ifndef ORRERY_SERVER_SCHEDULER_SCHEDULER_H_
#define ORRERY_SERVER_SCHEDULER_SCHEDULER_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/scheduler/types.h"

namespace orrery::scheduler {

struct State;

// Knows every unfinished job and every device. The caller reports events, calls Decide after each
// batch of them and at Decision.next, and carries out the actions, which count as begun at once:
//
//   unloaded --kStart--> running --kHold, then Held--> held --kResume--> running
//   running or held --kEvict, then Unloaded--> unloaded
//
// Apart from that, a job is runnable or paused. A device runs one job at a time, or several small
// ones of one user, and is given to another only after Held, Unloaded or Remove for each. Calls
// that name an unknown job do nothing. `now` should come from a monotonic clock. Not thread-safe.
class Scheduler {
 public:
  explicit Scheduler(Options options = {});
  ~Scheduler();

  // Adds a device, or updates the one with that id. Only an IDLE or BUSY one gets work (the two are
  // alike here), and jobs loaded on a DRAINING one are evicted. When a worker is lost, set another
  // state and call Unloaded for each of its jobs. Add all devices before the first Decide.
  void SetDevice(const v1::Device& device);

  // RESOURCE_EXHAUSTED or INVALID_ARGUMENT, with the numbers, if the pool could not run such a job
  // even when empty and healthy.
  absl::Status CheckFits(const Demand& demand) const;

  // Adds a runnable, unloaded job. Among a user's jobs that are otherwise equal, the one added
  // first runs first.
  void Add(Job job, absl::Time now);
  // Forgets a job. If it was loaded, call this once its workers have let it go.
  void Remove(const std::string& job_id, absl::Time now);

  // A paused job is not run, and stays loaded while there is room. If it is running, the caller
  // stops it and reports Held as usual.
  void Pause(const std::string& job_id, absl::Time now);
  void Unpause(const std::string& job_id, absl::Time now);

  // Changes Demand::small. A job that is running stays small if it was.
  void SetSmall(const std::string& job_id, bool small, absl::Time now);

  // The job has stopped on all its devices, asked to or not, with its buffers in place.
  void Held(const std::string& job_id, absl::Time now);
  // The job is on no device any more, asked to or not. Unless paused, it waits again.
  void Unloaded(const std::string& job_id, absl::Time now);

  Decision Decide(absl::Time now);

  // Why a runnable job is not running, naming no other user or job. Empty for other jobs.
  std::string WhyWaiting(const std::string& job_id, absl::Time now) const;

  // With Options::shared. A job is left to a server that suits it better, and for a moment to one
  // that is idle. A held job is evicted for such a server to take.
  void SetPeers(const std::vector<Peer>& peers);
  // By user: the device-seconds charged or refunded since the last call.
  std::map<std::string, double> TakeCharges();
  // By user: the usage on all servers, with those charges, and the devices held on the others.
  void SetUsage(const std::map<std::string, double>& usage,
                const std::map<std::string, int>& devices_elsewhere);
  void SetDevicesElsewhere(const std::string& user, int devices);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_SCHEDULER_H_
