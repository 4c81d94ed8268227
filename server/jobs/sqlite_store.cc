#include "server/jobs/sqlite_store.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/jobs/frame_rows.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"
#include "server/jobs/sqlite_schema.h"

namespace orrery::jobs {
namespace {

using sqlite::Blob;
using sqlite::Parameters;
using sqlite::Row;

// The row of the job whose id is ?1.
#define JOB "(SELECT position FROM jobs WHERE id = ?1)"

// Finds the positions of jobs in state ?3, below position ?4, of user ?1 and group ?2.
std::string ListQuery(const Filter& filter) {
  const bool by_user = !filter.user.empty();
  const char* index_and_terms =
      filter.group.empty()
          ? (by_user ? "by_user WHERE user = ?1 AND" : "by_state WHERE")
          : (by_user ? "by_user_group WHERE user = ?1 AND job_group = ?2 AND job_group != '' AND"
                     : "by_group WHERE job_group = ?2 AND job_group != '' AND");
  return absl::StrCat("SELECT position FROM jobs INDEXED BY ", index_and_terms,
                      " state = ?3 AND position < ?4 ORDER BY position DESC LIMIT ?5");
}

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::unique_ptr<sqlite::Database> database)
      : database_(std::move(database)) {}

  absl::Status Commit() override {
    if (!writing_) return absl::OkStatus();
    if (removed_) Write("PRAGMA incremental_vacuum");  // Gives the room back to the disk.
    Write("COMMIT");
    // Some errors have rolled the transaction back already.
    if (!error_.ok()) database_->Run("ROLLBACK").IgnoreError();
    writing_ = removed_ = false;
    return std::exchange(error_, absl::OkStatus());
  }

  void Touch() override { Write(absl::StrCat("PRAGMA user_version = ", kSchemaVersion)); }

  void Insert(const Record& record) override {
    Put("INSERT INTO jobs (id, state, state_micros, bytes, record, user, request_id, job_group) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        record);
  }

  void Update(const Record& record) override {
    Put("UPDATE jobs SET state = ?2, state_micros = ?3, bytes = ?4, record = ?5 WHERE id = ?1",
        record);
  }

  void Remove(const std::string& id) override {
    Write("DELETE FROM jobs WHERE id = ?1", {id});
    removed_ = true;
  }

  absl::StatusOr<std::optional<Record>> Find(const std::string& id) override {
    return FindMessage<Record>("SELECT record FROM jobs WHERE id = ?1", {id});
  }

  absl::StatusOr<std::optional<Record>> FindRequest(const std::string& user,
                                                    const std::string& request_id) override {
    return FindMessage<Record>(
        "SELECT record FROM jobs INDEXED BY by_request "
        "WHERE user = ?1 AND request_id = ?2 AND request_id != ''",
        {user, request_id});
  }

  absl::Status List(const Filter& filter, int64_t before, int limit,
                    const Visitor& visit) override {
    ASSIGN_OR_RETURN(std::vector<int64_t> positions, Positions(filter, before, limit));
    std::ranges::sort(positions, std::greater());
    if (std::ssize(positions) > limit) positions.resize(limit);
    return Visit(positions, visit);
  }

  absl::Status ListUnfinished(const Visitor& visit) override {
    constexpr int kNoLimit = -1;
    ASSIGN_OR_RETURN(std::vector<int64_t> positions,
                     Positions({.states = {kUnfinishedStates.begin(), kUnfinishedStates.end()}},
                               std::numeric_limits<int64_t>::max(), kNoLimit));
    std::ranges::sort(positions);
    return Visit(positions, visit);
  }

  absl::StatusOr<std::optional<Dated>> Oldest(v1::JobState state) override {
    std::optional<Dated> job;
    RETURN_IF_ERROR(
        database_->Run("SELECT id, state_micros FROM jobs INDEXED BY by_age WHERE state = ?1 "
                       "ORDER BY state_micros",
                       {int64_t{state}}, [&](const Row& row) {
                         job = {std::string(row.Bytes(0)), absl::FromUnixMicros(row.Integer(1))};
                         return false;
                       }));
    return job;
  }

  absl::StatusOr<Tallies> CountJobs(const std::string& user) override {
    return Count(user.empty() ? "SELECT state, jobs, bytes FROM tallies"
                              : "SELECT state, jobs, bytes FROM tallies WHERE user = ?1",
                 {user});
  }

  absl::StatusOr<Tallies> CountGroup(const std::string& user, const std::string& group) override {
    return Count(
        "SELECT state, count(*), 0 FROM jobs INDEXED BY by_user_group "
        "WHERE user = ?1 AND job_group = ?2 AND job_group != '' GROUP BY state",
        {user, group});
  }

  void SetOrigin(const std::string& id, const Origin& origin) override {
    Write("REPLACE INTO origins SELECT position, ?2 FROM jobs WHERE id = ?1",
          {id, Blob{origin.SerializeAsString()}});
  }

  void RemoveOrigin(const std::string& id) override {
    Write("DELETE FROM origins WHERE job = " JOB, {id});
  }

  absl::StatusOr<std::optional<Origin>> FindOrigin(const std::string& id) override {
    return FindMessage<Origin>("SELECT origin FROM origins WHERE job = " JOB, {id});
  }

  void AddFrame(const std::string& id, const protocol::StoredFrame& frame) override {
    const std::string bytes = frame.SerializeAsString();
    const int64_t number = frame.frame().index();
    Write("INSERT INTO frames VALUES (" JOB ", ?2, ?3, ?4)",
          {id, number, FrameChecksum(bytes, number), Blob{bytes}});
    const framelog::Extent& bodies = frame.bodies();
    if (!bodies.segment().empty()) {
      Write("REPLACE INTO segments VALUES (" JOB ", ?2, ?3)",
            {id, bodies.segment(), bodies.offset() + bodies.length()});
    }
  }

  absl::StatusOr<std::vector<protocol::StoredFrame>> ReadFrames(const std::string& id,
                                                                int64_t first, int64_t count,
                                                                int64_t bytes) override {
    std::vector<protocol::StoredFrame> frames;
    RETURN_IF_ERROR(database_->Run("SELECT checksum, frame FROM frames WHERE job = " JOB
                                   " AND number >= ?2 ORDER BY number LIMIT ?3",
                                   {id, first, count}, [&](const Row& row) {
                                     const std::string_view stored = row.Bytes(1);
                                     if (!TakeFrame(stored, row.Integer(0), first, frames))
                                       return false;
                                     bytes -= std::ssize(stored);
                                     return bytes > 0;
                                   }));
    if (frames.empty()) return DamagedFrame(id, first);
    return frames;
  }

  absl::StatusOr<std::map<std::string, int64_t>> Segments(const std::string& id) override {
    std::map<std::string, int64_t> lengths;
    RETURN_IF_ERROR(database_->Run("SELECT name, length FROM segments WHERE job = " JOB, {id},
                                   [&](const Row& row) {
                                     lengths.emplace(row.Bytes(0), row.Integer(1));
                                     return true;
                                   }));
    return lengths;
  }

  void SetDrained(const std::string& device_id, bool drained) override {
    Write(drained ? "REPLACE INTO drained_devices VALUES (?1)"
                  : "DELETE FROM drained_devices WHERE id = ?1",
          {device_id});
  }

  absl::StatusOr<std::set<std::string>> DrainedDevices() override {
    std::set<std::string> ids;
    RETURN_IF_ERROR(database_->Run("SELECT id FROM drained_devices", {}, [&](const Row& row) {
      ids.emplace(row.Bytes(0));
      return true;
    }));
    return ids;
  }

 private:
  void Write(const std::string& sql, Parameters parameters = {}) {
    if (!std::exchange(writing_, true)) error_ = database_->Run("BEGIN IMMEDIATE");
    if (error_.ok()) error_ = database_->Run(sql, parameters);
  }

  void Put(const std::string& sql, const Record& record) {
    const v1::Job& job = record.job();
    Write(sql, {job.id(), int64_t{job.state()}, absl::ToUnixMicros(ToTime(record.state_time())),
                ChargedBytes(record), Blob{record.SerializeAsString()}, job.user(),
                job.request_id(), job.spec().group()});
  }

  template <typename Message>
  absl::StatusOr<std::optional<Message>> FindMessage(const std::string& sql,
                                                     Parameters parameters) {
    std::optional<Message> message;
    bool parsed = true;
    RETURN_IF_ERROR(database_->Run(sql, parameters, [&](const Row& row) {
      const std::string_view bytes = row.Bytes(0);
      parsed = message.emplace().ParseFromArray(bytes.data(), bytes.size());
      return false;
    }));
    if (!parsed) return absl::DataLossError("a job is damaged in the job database");
    return message;
  }

  // The newest `limit` of each state. One query for all the states would have to sort them.
  absl::StatusOr<std::vector<int64_t>> Positions(const Filter& filter, int64_t before, int limit) {
    std::set<v1::JobState> states(filter.states.begin(), filter.states.end());
    if (states.empty()) {
      states.insert(kUnfinishedStates.begin(), kUnfinishedStates.end());
      states.insert(kFinalStates.begin(), kFinalStates.end());
    }
    std::vector<int64_t> positions;
    const std::string sql = ListQuery(filter);
    for (const v1::JobState state : states) {
      RETURN_IF_ERROR(database_->Run(
          sql, {filter.user, filter.group, int64_t{state}, before, limit}, [&](const Row& row) {
            positions.push_back(row.Integer(0));
            return true;
          }));
    }
    return positions;
  }

  absl::Status Visit(const std::vector<int64_t>& positions, const Visitor& visit) {
    for (const int64_t position : positions) {
      auto found = FindMessage<Record>("SELECT record FROM jobs WHERE position = ?1", {position});
      if (absl::IsDataLoss(found.status())) {  // One damaged job must not hide or stop the others.
        LogError("passing over a job", {{"position", position}, {"cause", found.status()}});
        continue;
      }
      ASSIGN_OR_RETURN(std::optional<Record> record, std::move(found));
      if (record && !visit(position, *std::move(record))) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Tallies> Count(const std::string& sql, Parameters parameters) {
    Tallies tallies;
    RETURN_IF_ERROR(database_->Run(sql, parameters, [&](const Row& row) {
      Tally& tally = tallies[static_cast<v1::JobState>(row.Integer(0))];
      tally.jobs += row.Integer(1);
      tally.bytes += row.Integer(2);
      return true;
    }));
    return tallies;
  }

  const std::unique_ptr<sqlite::Database> database_;
  // Of the open transaction.
  bool writing_ = false;
  bool removed_ = false;
  absl::Status error_;
};

#undef JOB

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<sqlite::Database> database, OpenJobDatabase(path));
  return std::make_unique<SqliteStore>(std::move(database));
}

}  // namespace orrery::jobs
