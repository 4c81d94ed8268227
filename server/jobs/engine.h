// The parts that live on the Loop, and what happens at the end of each of its turns.
#ifndef ORRERY_SERVER_JOBS_ENGINE_H_
#define ORRERY_SERVER_JOBS_ENGINE_H_

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "server/jobs/cluster.h"
#include "server/jobs/disk_guard.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/ledger.h"
#include "server/jobs/loop.h"
#include "server/jobs/requests.h"

namespace orrery::jobs {

// A commit that fails is treated like a crash: loaded jobs are abandoned, and once the store takes
// writes again everything is recovered from it. So there is one way back, and it is the one that
// every start of the server takes. A shared store that goes away between commits costs nothing: the
// workers compute on, and their news waits. Not thread-safe.
class Engine {
 public:
  // The references must outlive it. `dial` connects to the store again, if it is shared. `wake` is
  // called from other threads when Settle has work.
  Engine(const Options& options, std::unique_ptr<Store> store, const DataFolder& folder,
         Janitor& janitor, Watchers& watchers, CallCounts& calls, metrics::Metrics& metrics,
         Dialler::Dial dial, std::function<void()> wake);

  // Probes the devices and recovers the jobs. Call it once, first.
  absl::Status Open();

  Requests& requests() { return requests_; }
  Dispatcher& dispatcher() { return dispatcher_; }

  // Does what is due, and commits.
  Loop::Settled Settle();
  absl::Status CheckHealth() const;

  // From now on no job starts, and the loaded ones are checkpointed and unloaded.
  void BeginShutdown();
  // Gives up on those that still are.
  void EndShutdown();
  // UNAVAILABLE once a shutdown has begun, or while the server has no part in its shared store.
  absl::Status CheckOpen() const;
  // UNAVAILABLE while a shared store is out of reach, so that callers turn to another server.
  absl::Status CheckReachable();

 private:
  bool Recover(absl::Time now);
  void NoteOutage(absl::Time now);
  void KeepHouse(absl::Time now);
  void Expire(v1::JobState state);
  std::string Stoppage() const;
  void OnFailedCommit(const absl::Status& status, absl::Time now);

  const Options& options_;
  metrics::Metrics& metrics_;
  const std::function<void()> wake_;
  Ledger ledger_;
  DiskGuard disk_;
  Dispatcher dispatcher_;
  const std::unique_ptr<Cluster> cluster_;  // Null for a single server.
  Requests requests_;
  absl::Status store_error_;
  absl::Status outage_;
  absl::Time outage_start_;
  absl::Time next_recovery_;
  absl::Time next_housekeeping_;
  bool shutting_down_ = false;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_ENGINE_H_
