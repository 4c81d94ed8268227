// What each call of JobService does, and who may make it.
#ifndef ORRERY_SERVER_JOBS_REQUESTS_H_
#define ORRERY_SERVER_JOBS_REQUESTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/jobs/cluster.h"
#include "server/jobs/disk_guard.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/job_service.h"
#include "server/jobs/ledger.h"

namespace orrery::jobs {

// Has no state of its own. Its methods run on the Loop, and one that fails has changed nothing.
// ABORTED says that another server of a shared store is in the way for now: try again.
class Requests {
 public:
  // `cluster` is null for a single server.
  Requests(const Options& options, Ledger& ledger, Dispatcher& dispatcher, const DiskGuard& disk,
           Cluster* cluster)
      : options_(options),
        ledger_(ledger),
        dispatcher_(dispatcher),
        disk_(disk),
        cluster_(cluster) {}

  // Reads.

  // Whether a new job would be accepted. Returns the earlier job if the request is a repeat.
  absl::StatusOr<std::optional<v1::Job>> Screen(const Caller& caller, const Record& record,
                                                int64_t stored_bytes);
  absl::StatusOr<v1::Job> Get(const Caller& caller, const std::string& id);
  absl::StatusOr<v1::ListJobsResponse> List(const Caller& caller,
                                            const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Group> GetGroup(const Caller& caller, const std::string& user,
                                     const std::string& name);
  absl::StatusOr<FramePage> ReadFrames(const Caller& caller, const std::string& id,
                                       int64_t first_frame, int64_t max_frames);
  absl::StatusOr<std::vector<v1::Device>> ListDevices(const Caller& caller);

  // Writes.

  absl::StatusOr<v1::Job> Submit(const Caller& caller, const Record& record, const Origin& origin);
  absl::StatusOr<v1::Job> Cancel(const Caller& caller, const std::string& id);
  absl::StatusOr<v1::Job> Pause(const Caller& caller, const std::string& id);
  absl::StatusOr<v1::Job> Resume(const Caller& caller, const v1::ResumeJobRequest& request);
  absl::StatusOr<v1::Job> Continue(const Caller& caller, const v1::ContinueJobRequest& request);
  absl::Status Delete(const Caller& caller, const v1::DeleteJobRequest& request);
  // Cancels so few that other callers are not kept waiting. Returns whether that was all.
  absl::StatusOr<bool> CancelSomeOfGroup(const Caller& caller, const std::string& user,
                                         const std::string& name);
  absl::StatusOr<v1::Device> SetDrained(const Caller& caller, const std::string& id, bool drained);

 private:
  absl::StatusOr<Record> Find(const Caller& caller, const std::string& id);
  // Keeps other servers from changing what `name` stands for, until the commit.
  absl::Status LockName(const std::string& name);
  absl::Status LockQuota(const Record& record) {
    return LockName("jobs of " + record.job().user());
  }
  absl::Status CheckFits(const v1::Job& job);
  absl::StatusOr<std::vector<v1::Device>> AllDevices();
  absl::Status CheckRoom(const Caller& caller, const Record& record, const Record* before,
                         int64_t stored_bytes);
  absl::StatusOr<v1::Job> Change(Record record, v1::JobState state, const std::string& reason = "");

  const Options& options_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  const DiskGuard& disk_;
  Cluster* const cluster_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_REQUESTS_H_
