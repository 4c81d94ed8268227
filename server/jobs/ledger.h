// Changes to jobs, and all that must follow once they are durable.
#ifndef ORRERY_SERVER_JOBS_LEDGER_H_
#define ORRERY_SERVER_JOBS_LEDGER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "server/jobs/data_folder.h"
#include "server/jobs/janitor.h"
#include "server/jobs/postgres_store.h"
#include "server/jobs/watchers.h"
#include "server/metrics/metrics.h"

namespace orrery::jobs {

// Owns the store. Files are removed, and watchers told, only after the commit that calls for it, so
// the store never names a file that is gone. Since no name is used twice, a removal is as right
// later as it was then, whoever has the job by that time. Not thread-safe.
class Ledger {
 public:
  Ledger(std::unique_ptr<Store> store, const DataFolder& folder, Janitor& janitor,
         Watchers& watchers, metrics::Metrics& metrics);

  Store& store() { return *store_; }
  // The same store, if other servers share it; else null.
  PostgresStore* shared() { return shared_; }
  const DataFolder& folder() const { return folder_; }

  void Add(const Record& record, const Origin& origin);
  void Save(const Record& record);
  // Moves a job to a state, and saves it.
  absl::Status SaveAs(Record& record, v1::JobState state, const std::string& reason);
  // The frames and the checkpoint of an update.
  void Publish(const protocol::JobUpdate& update);
  // Sends a job back to the start of its leg. Returns whether it had a checkpoint.
  bool DiscardCheckpoint(const std::string& id);
  void Remove(const std::string& id);
  // Tells watchers of a change that is not worth a write.
  void Announce(const std::string& id) { changed_.insert(id); }
  void AnnounceAll() { all_changed_ = true; }
  // Brings the metric of stored jobs up to date. It is zero on all servers but one.
  void CountJobs(bool here);

  // Cuts a job's segments to their published lengths, and removes the files that the store does not
  // name. No worker may have the job.
  void Tidy(const std::string& id);
  // Does that for every job with files. No upload may be under way.
  void TidyAll();
  // Does it for a job of a shared store, unless a server has the job or may be receiving it.
  void TidyIfUnused(const std::string& id);

  absl::Status Commit();

 private:
  // Returns whether there was one before.
  bool ReplaceCheckpoint(const std::string& id, const protocol::Checkpoint* checkpoint);
  // Whether the job's latest leg continued it, in one attempt and with no checkpoint.
  bool WroteOnlyFrames(const Record& record);
  absl::Status FindLeftovers(const std::string& id, const std::vector<std::string>& names);

  const std::unique_ptr<Store> store_;
  PostgresStore* const shared_;
  const DataFolder& folder_;
  Janitor& janitor_;
  Watchers& watchers_;
  metrics::Metrics& metrics_;
  std::vector<Janitor::Chore> after_backup_;
  // Jobs whose next Tidy would find nothing. Each leg adds a file, so to look after every one would
  // cost the square of their number.
  absl::flat_hash_set<std::string> tidy_;

  // Of the open transaction.
  absl::flat_hash_set<std::string> changed_;
  std::vector<Janitor::Chore> chores_;
  bool counts_changed_ = true;
  bool all_changed_ = false;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_LEDGER_H_
