// This server's part among those that share a store.
#ifndef ORRERY_SERVER_JOBS_CLUSTER_H_
#define ORRERY_SERVER_JOBS_CLUSTER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/jobs/call_counts.h"
#include "server/jobs/dialler.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/postgres_store.h"

namespace orrery::jobs {

// Keeps the lease, brings the dispatcher the news of other servers, and releases the jobs of those
// whose leases have run out. It works on the Loop, so a server that is stuck loses its lease. Not
// thread-safe.
class Cluster {
 public:
  // The references must outlive it, and the ledger's store must be shared.
  Cluster(const Options& options, Ledger& ledger, Dispatcher& dispatcher, CallCounts& calls,
          metrics::Metrics& metrics, Dialler::Dial dial, std::function<void()> wake);

  // Starts afresh, with a new lease and the store's queue. No job may be loaded.
  absl::Status Join(absl::Time now);
  // The loaded jobs are abandoned, so the lease is not to be renewed.
  void Forfeit() {
    lease_lost_ = true;
    leads_ = false;
  }
  // Gives the lease up for good, so that whatever it still owns is released.
  void Leave();

  // Why the database is out of reach. It never waits.
  absl::Status CheckConnection() { return store_.connection().Check(); }
  // Before each commit. Without its volume, a server would fail every job that it took for want of
  // the input, and publish files that no other can read. So an error ends the connection, with its
  // transaction, and no other is made until the volume is back.
  absl::Status CheckVolume();

  // Before a turn's decisions, in its transaction.
  void TakeNews(absl::Time now);
  // After its commit: connects again if need be, and renews the lease if that is due. An error
  // means that the lease is lost, and with it every loaded job.
  absl::Status KeepUp(absl::Time now);
  // When the two have work again at the latest.
  absl::Time next() const;

  // One server, the oldest, does what is needed only once: expiry, tidying, and counting jobs.
  bool leads() const { return leads_ && store_.connection().status().ok(); }

  // Reads the other servers' devices anew, and tells the dispatcher.
  absl::Status LookAround();
  // Does that, and returns them.
  absl::StatusOr<std::vector<v1::Device>> OtherDevices();

 private:
  Presence OwnPresence() const;
  void Reconnect(absl::Time now);
  absl::Status Beat(absl::Time now);
  void EndExpiredLeases();
  void SweepSomeFolders(absl::Time now);

  const Options& options_;
  Ledger& ledger_;
  PostgresStore& store_;
  Dispatcher& dispatcher_;
  CallCounts& calls_;
  metrics::Metrics& metrics_;
  std::vector<PostgresStore::Member> peers_;
  std::vector<PostgresStore::Member> expired_;
  std::vector<v1::DeviceState> published_states_;
  std::vector<std::string> unswept_;
  std::string dial_error_;
  int64_t namesake_ = 0;  // The latest lease that was warned of.
  bool leads_ = false;
  bool left_ = false;
  bool lease_lost_ = false;
  absl::Time last_beat_ = absl::InfiniteFuture();
  absl::Time next_beat_;
  absl::Time last_news_;
  absl::Time next_pruning_;
  absl::Time next_sweep_;
  // Others may have been cut off with this server, and get a lease's time to come back.
  absl::Time lenient_until_;
  Dialler dialler_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_CLUSTER_H_
