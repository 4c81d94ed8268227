// The durable state of a server, apart from the segment files.
#ifndef ORRERY_SERVER_JOBS_STORE_H_
#define ORRERY_SERVER_JOBS_STORE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/jobs/record.pb.h"

namespace orrery::jobs {

// Chooses jobs. An empty member chooses all.
struct Filter {
  std::string user;
  std::string group;
  std::vector<v1::JobState> states;
};

struct Tally {
  int64_t jobs = 0;
  int64_t bytes = 0;  // The sum of ChargedBytes.
};
using Tallies = std::map<v1::JobState, Tally>;

// Writes join one open transaction, and reads see them. A write returns nothing: the first one
// that fails spoils the transaction, and Commit reports it. That lets many requests share one sync.
// Stored bytes that are damaged are DATA_LOSS. Not thread-safe.
class Store {
 public:
  // Takes a job and its position, which rises in the order of submission. Returns whether to go on.
  using Visitor = std::function<bool(int64_t position, Record record)>;
  struct Dated {
    std::string id;
    absl::Time state_time;
  };

  virtual ~Store() = default;

  // Makes every write since the last call durable, or undoes them all.
  virtual absl::Status Commit() = 0;
  // A write that changes nothing, so that Commit tells whether writes work.
  virtual void Touch() = 0;

  virtual void Insert(const Record& record) = 0;
  virtual void Update(const Record& record) = 0;
  // With its origin and frames.
  virtual void Remove(const std::string& id) = 0;
  virtual absl::StatusOr<std::optional<Record>> Find(const std::string& id) = 0;
  virtual absl::StatusOr<std::optional<Record>> FindRequest(const std::string& user,
                                                            const std::string& request_id) = 0;
  // Newest first, up to `limit` jobs from below the position `before`. The time that it takes does
  // not grow with the jobs that are passed over.
  virtual absl::Status List(const Filter& filter, int64_t before, int limit,
                            const Visitor& visit) = 0;
  // Oldest first. `visit` may write.
  virtual absl::Status ListUnfinished(const Visitor& visit) = 0;
  // The job that has been in a state the longest.
  virtual absl::StatusOr<std::optional<Dated>> Oldest(v1::JobState state) = 0;
  // Of one user, or of all if `user` is empty.
  virtual absl::StatusOr<Tallies> CountJobs(const std::string& user) = 0;
  // Without bytes.
  virtual absl::StatusOr<Tallies> CountGroup(const std::string& user, const std::string& group) = 0;

  virtual void SetOrigin(const std::string& id, const Origin& origin) = 0;
  virtual void RemoveOrigin(const std::string& id) = 0;
  virtual absl::StatusOr<std::optional<Origin>> FindOrigin(const std::string& id) = 0;

  virtual void AddFrame(const std::string& id, const protocol::StoredFrame& frame) = 0;
  // Those from `first` on, stopping at `count`, once past `bytes`, or before a damaged one. A first
  // frame that is damaged or missing is an error.
  virtual absl::StatusOr<std::vector<protocol::StoredFrame>> ReadFrames(const std::string& id,
                                                                        int64_t first,
                                                                        int64_t count,
                                                                        int64_t bytes) = 0;
  // The published length of each segment that holds frames.
  virtual absl::StatusOr<std::map<std::string, int64_t>> Segments(const std::string& id) = 0;

  virtual void SetDrained(const std::string& device_id, bool drained) = 0;
  virtual absl::StatusOr<std::set<std::string>> DrainedDevices() = 0;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_STORE_H_
