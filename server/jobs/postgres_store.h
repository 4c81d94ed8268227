// The store that several servers share.
#ifndef ORRERY_SERVER_JOBS_POSTGRES_STORE_H_
#define ORRERY_SERVER_JOBS_POSTGRES_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/jobs/postgres.h"
#include "server/jobs/store.h"

namespace orrery::jobs {

// The channel on which a commit is announced, with its server's lease as the payload.
inline constexpr char kHintChannel[] = "orrery";

// A job with an owner is written by that server alone, and one without by whoever has locked it.
// Locks are tried, never waited for, so a frozen server holds up no other. Once it has joined, the
// store commits only while its lease stands. After any error it stays down until Reconnect.
//
// postgres_store.cc has the jobs, and postgres_sharing.cc what servers tell each other.
class PostgresStore final : public Store {
 public:
  explicit PostgresStore(std::unique_ptr<postgres::Connection> connection)
      : connection_(std::move(connection)) {}

  absl::Status Commit() override;
  void Touch() override;
  void Insert(const Record& record) override;
  void Update(const Record& record) override;
  void Remove(const std::string& id) override;
  absl::StatusOr<std::optional<Record>> Find(const std::string& id) override;
  absl::StatusOr<std::optional<Record>> FindRequest(const std::string& user,
                                                    const std::string& request_id) override;
  absl::Status List(const Filter& filter, int64_t before, int limit, const Visitor& visit) override;
  absl::Status ListUnfinished(const Visitor& visit) override;
  absl::StatusOr<std::optional<Dated>> Oldest(v1::JobState state) override;
  absl::StatusOr<Tallies> CountJobs(const std::string& user) override;
  absl::StatusOr<Tallies> CountGroup(const std::string& user, const std::string& group) override;
  void SetOrigin(const std::string& id, const Origin& origin) override;
  void RemoveOrigin(const std::string& id) override;
  absl::StatusOr<std::optional<Origin>> FindOrigin(const std::string& id) override;
  void AddFrame(const std::string& id, const protocol::StoredFrame& frame) override;
  absl::StatusOr<std::vector<protocol::StoredFrame>> ReadFrames(const std::string& id,
                                                                int64_t first, int64_t count,
                                                                int64_t bytes) override;
  absl::StatusOr<std::map<std::string, int64_t>> Segments(const std::string& id) override;
  void SetDrained(const std::string& device_id, bool drained) override;
  absl::StatusOr<std::set<std::string>> DrainedDevices() override;

  postgres::Connection& connection() { return *connection_; }
  // Between transactions.
  void Reconnect(std::unique_ptr<postgres::Connection> connection);
  // A backup was under way after the last commit or renewal, so no file may be removed yet.
  bool backup_under_way() const { return backup_under_way_; }

  // Locks, which last until Commit.

  // None if the job is gone, has an owner, or is locked by another server.
  absl::StatusOr<std::optional<Record>> Lock(const std::string& id);
  // False if another server has the name.
  absl::StatusOr<bool> LockName(const std::string& name);

  // Leases, on the database's clock. Call Join, Renew and Resign between transactions.

  struct Member {
    int64_t lease = 0;
    std::string name;
    bool expired = false;
    bool resigned = false;
    Presence presence;
  };

  // 0 before the first Join.
  int64_t lease() const { return lease_; }
  // Takes a new lease, and resigns any earlier one.
  absl::Status Join(const std::string& name, absl::Duration length);
  // False if the lease has ended.
  absl::StatusOr<bool> Renew(absl::Duration length, const Presence& presence);
  absl::Status Resign();
  // Oldest first.
  absl::StatusOr<std::vector<Member>> Members();
  // Ends a lease that has expired, and returns the jobs that it owned, for the caller to release in
  // the same transaction. None if it cannot be ended yet, or if another server is doing so.
  absl::StatusOr<std::optional<std::vector<Record>>> EndLease(int64_t lease);

  // News.

  // Asks a job's owner to move it to a state, during the attempt that `record` is in. A wish can be
  // lost in a gap, so ask until it is granted.
  void Ask(const Record& record, v1::JobState state, const std::string& reason);
  struct Change {
    std::string id;
    // Set if it is queued with no owner.
    std::optional<Record> waiting;
  };
  struct Wish {
    std::string id;
    int64_t attempt = 0;
    v1::JobState state;
    std::string reason;
  };
  struct News {
    std::vector<Change> changes;
    std::vector<Wish> wishes;
    // Nothing is known of the time since the last call, so the jobs must be read anew.
    bool gap = false;
  };
  // All that other servers have committed since the last call, or since SkipNews.
  absl::StatusOr<News> ReadNews();
  absl::Status SkipNews();

  // Fair share and quotas.

  // Adds device-seconds by user, and returns everybody's. Between transactions.
  absl::StatusOr<std::map<std::string, double>> ShareUsage(
      const std::map<std::string, double>& charges, absl::Duration half_life);
  // By user: the devices of the jobs that run on other servers.
  absl::StatusOr<std::map<std::string, int>> DevicesElsewhere();

  // Drops a bounded amount of what is no longer needed. Between transactions.
  absl::Status Prune(absl::Duration half_life);

 private:
  void Begin();
  void Write(const std::string& sql, postgres::Parameters parameters);
  void Put(const std::string& sql, const Record& record);
  template <typename Message>
  absl::StatusOr<std::optional<Message>> FindMessage(const std::string& sql,
                                                     postgres::Parameters parameters);
  absl::StatusOr<Tallies> Count(const std::string& sql, postgres::Parameters parameters);
  // Sends what is queued, and notes whether a backup is under way after it.
  absl::Status LookForBackup();

  std::unique_ptr<postgres::Connection> connection_;
  int64_t lease_ = 0;
  std::string snapshot_;  // What ReadNews has seen. Empty after a gap.
  bool backup_under_way_ = false;
  bool crowded_ = false;  // Members has found too many servers for hints.
  // Of the open transaction.
  bool begun_ = false;
  bool writing_ = false;
  std::set<std::string> locked_names_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_POSTGRES_STORE_H_
