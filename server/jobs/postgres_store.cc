#include "server/jobs/postgres_store.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/framelog/record.h"
#include "server/jobs/frame_rows.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"
#include "server/jobs/postgres_schema.h"

namespace orrery::jobs {
namespace {

// The row of the job whose id is $1.
#define JOB "(SELECT position FROM jobs WHERE id = $1)"

constexpr int64_t kFramesRemovedAtOnce = 1000;

// A bit for each state.
int64_t StateMask(const auto& states) {
  int64_t mask = 0;
  for (const v1::JobState state : states) mask |= int64_t{1} << (state & 31);
  return mask;
}

// Up to $3 jobs in the states of mask $1, from beyond position $2. Each state has its own run of an
// index, so only their first rows are sorted.
std::string PageQuery(const std::string& terms, const char* order) {
  return absl::StrCat(
      "SELECT position, record FROM generate_series(1, ", v1::JobState_MAX,
      ") AS wanted, LATERAL (SELECT position, record FROM jobs WHERE state = wanted "
      "AND ",
      terms, " ORDER BY position ", order,
      " LIMIT $3) AS found WHERE $1 >> wanted & 1 = 1 ORDER BY position ", order, " LIMIT $3");
}

// Returns whether to go on.
bool VisitPage(const postgres::Rows& rows, const Store::Visitor& visit) {
  for (int row = 0; row < rows.size(); ++row) {
    std::optional<Record> record = rows.Parsed<Record>(row, 1);
    if (!record) {
      LogError("passing over a damaged job", {{"position", rows.Integer(row, 0)}});
    } else if (!visit(rows.Integer(row, 0), *std::move(record))) {
      return false;
    }
  }
  return true;
}

}  // namespace

void PostgresStore::Begin() {
  if (!std::exchange(begun_, true)) connection_->Queue("BEGIN");
}

void PostgresStore::Touch() {
  Begin();
  if (!std::exchange(writing_, true) && lease_ != 0) {
    connection_->Queue("SELECT hold_lease($1)", {lease_});
  }
}

void PostgresStore::Write(const std::string& sql, postgres::Parameters parameters) {
  Touch();
  connection_->Queue(sql, parameters);
}

absl::Status PostgresStore::Commit() {
  locked_names_.clear();
  if (!std::exchange(begun_, false)) return absl::OkStatus();
  if (!std::exchange(writing_, false)) {
    connection_->Run("COMMIT").IgnoreError();  // It held locks, and nothing is lost.
    return absl::OkStatus();
  }
  connection_->Queue("COMMIT");
  // Afterwards, since transactions that notify take turns to reach the disk.
  if (!crowded_) {
    connection_->Queue(absl::StrCat("SELECT pg_notify('", kHintChannel, "', $1::text)"), {lease_});
  }
  return LookForBackup();
}

absl::Status PostgresStore::LookForBackup() {
  ASSIGN_OR_RETURN(
      const int64_t free,
      connection_->Integer("SELECT pg_try_advisory_xact_lock_shared($1)", {kBackupLock}));
  backup_under_way_ = free == 0;
  return absl::OkStatus();
}

void PostgresStore::Reconnect(std::unique_ptr<postgres::Connection> connection) {
  connection_ = std::move(connection);
  // After a crash, the database gives out again the ids of transactions that it had not synced. The
  // snapshot would take the new ones for seen.
  snapshot_.clear();
}

void PostgresStore::Put(const std::string& sql, const Record& record) {
  const v1::Job& job = record.job();
  Write(sql,
        {job.id(), int64_t{job.state()}, absl::ToUnixMicros(ToTime(record.state_time())),
         ChargedBytes(record), int64_t{record.rides() ? 0 : job.placements_size()}, record.owner(),
         lease_, record.SerializeAsString(), job.user(), job.request_id(), job.spec().group()});
}

void PostgresStore::Insert(const Record& record) {
  Put("INSERT INTO jobs (id, state, state_micros, bytes, devices, owner, writer, record, "
      "submitter, request_key, group_key) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, "
      "sha256(nullif($10, '')), sha256(nullif($11, '')))",
      record);
}

void PostgresStore::Update(const Record& record) {
  Put("UPDATE jobs SET state = $2, state_micros = $3, bytes = $4, devices = $5, owner = $6, "
      "writer = $7, record = $8, changed = DEFAULT WHERE id = $1",
      record);
}

void PostgresStore::Remove(const std::string& id) {
  Write("DELETE FROM frames WHERE job = " JOB " AND number < $2", {id, kFramesRemovedAtOnce});
  Write("INSERT INTO purges SELECT job, number FROM frames WHERE job = " JOB
        " ORDER BY number LIMIT 1",
        {id});
  Write("DELETE FROM jobs WHERE id = $1", {id});
  Write("INSERT INTO notices VALUES ($1, 0, 0, '')", {id});
}

template <typename Message>
absl::StatusOr<std::optional<Message>> PostgresStore::FindMessage(const std::string& sql,
                                                                  postgres::Parameters parameters) {
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run(sql, parameters));
  if (rows.size() == 0) return std::nullopt;
  if (auto message = rows.Parsed<Message>(0, 0)) return message;
  return absl::DataLossError("a job is damaged in the job database");
}

absl::StatusOr<std::optional<Record>> PostgresStore::Find(const std::string& id) {
  return FindMessage<Record>("SELECT record FROM jobs WHERE id = $1", {id});
}

absl::StatusOr<std::optional<Record>> PostgresStore::FindRequest(const std::string& user,
                                                                 const std::string& request_id) {
  return FindMessage<Record>(
      "SELECT record FROM jobs WHERE submitter = $1 AND request_key = sha256($2)",
      {user, request_id});
}

absl::StatusOr<std::optional<Record>> PostgresStore::Lock(const std::string& id) {
  Begin();
  return FindMessage<Record>(
      "SELECT record FROM jobs WHERE id = $1 AND owner = 0 FOR UPDATE SKIP LOCKED", {id});
}

absl::StatusOr<bool> PostgresStore::LockName(const std::string& name) {
  if (locked_names_.contains(name)) return true;
  Begin();
  ASSIGN_OR_RETURN(const int64_t locked,
                   connection_->Integer("SELECT pg_try_advisory_xact_lock($1)",
                                        {static_cast<int64_t>(framelog::Checksum(name, 0))}));
  if (locked != 0) locked_names_.insert(name);
  return locked != 0;
}

absl::Status PostgresStore::List(const Filter& filter, int64_t before, int limit,
                                 const Visitor& visit) {
  const std::string terms =
      absl::StrCat("position < $2", filter.user.empty() ? "" : " AND submitter = $4",
                   filter.group.empty() ? "" : " AND group_key = sha256($5)");
  const int64_t mask = filter.states.empty() ? -1 : StateMask(filter.states);
  ASSIGN_OR_RETURN(const postgres::Rows rows,
                   connection_->Run(PageQuery(terms, "DESC"),
                                    {mask, before, int64_t{limit}, filter.user, filter.group}));
  VisitPage(rows, visit);
  return absl::OkStatus();
}

absl::Status PostgresStore::ListUnfinished(const Visitor& visit) {
  constexpr int64_t kPage = 1000;
  for (int64_t after = 0;;) {
    ASSIGN_OR_RETURN(const postgres::Rows rows,
                     connection_->Run(PageQuery("position > $2", "ASC"),
                                      {StateMask(kUnfinishedStates), after, kPage}));
    if (!VisitPage(rows, visit) || rows.size() < kPage) return absl::OkStatus();
    after = rows.Integer(rows.size() - 1, 0);
  }
}

absl::StatusOr<std::optional<Store::Dated>> PostgresStore::Oldest(v1::JobState state) {
  ASSIGN_OR_RETURN(
      const postgres::Rows rows,
      connection_->Run(
          "SELECT id, state_micros FROM jobs WHERE state = $1 ORDER BY state_micros LIMIT 1",
          {int64_t{state}}));
  if (rows.size() == 0) return std::nullopt;
  return Dated{std::string(rows.Bytes(0, 0)), absl::FromUnixMicros(rows.Integer(0, 1))};
}

absl::StatusOr<Tallies> PostgresStore::Count(const std::string& sql,
                                             postgres::Parameters parameters) {
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run(sql, parameters));
  Tallies tallies;
  for (int row = 0; row < rows.size(); ++row) {
    tallies[static_cast<v1::JobState>(rows.Integer(row, 0))] = {rows.Integer(row, 1),
                                                                rows.Integer(row, 2)};
  }
  return tallies;
}

absl::StatusOr<Tallies> PostgresStore::CountJobs(const std::string& user) {
  return Count(absl::StrCat("SELECT state, sum(jobs)::bigint, sum(bytes)::bigint FROM tallies ",
                            user.empty() ? "" : "WHERE submitter = $1", " GROUP BY state"),
               {user});
}

absl::StatusOr<Tallies> PostgresStore::CountGroup(const std::string& user,
                                                  const std::string& group) {
  return Count(
      "SELECT state, count(*), 0 FROM jobs WHERE submitter = $1 AND group_key = sha256($2) "
      "GROUP BY state",
      {user, group});
}

void PostgresStore::SetOrigin(const std::string& id, const Origin& origin) {
  Write(
      "INSERT INTO origins SELECT position, $2 FROM jobs WHERE id = $1 "
      "ON CONFLICT (job) DO UPDATE SET origin = $2",
      {id, origin.SerializeAsString()});
}

void PostgresStore::RemoveOrigin(const std::string& id) {
  Write("DELETE FROM origins WHERE job = " JOB, {id});
}

absl::StatusOr<std::optional<Origin>> PostgresStore::FindOrigin(const std::string& id) {
  return FindMessage<Origin>("SELECT origin FROM origins WHERE job = " JOB, {id});
}

void PostgresStore::AddFrame(const std::string& id, const protocol::StoredFrame& frame) {
  const std::string bytes = frame.SerializeAsString();
  const int64_t number = frame.frame().index();
  Write("INSERT INTO frames VALUES (" JOB ", $2, $3, $4)",
        {id, number, FrameChecksum(bytes, number), bytes});
  const framelog::Extent& bodies = frame.bodies();
  if (!bodies.segment().empty()) {
    Write("INSERT INTO segments VALUES (" JOB
          ", $2, $3) ON CONFLICT (job, name) DO UPDATE SET length = $3",
          {id, bodies.segment(), bodies.offset() + bodies.length()});
  }
}

absl::StatusOr<std::vector<protocol::StoredFrame>> PostgresStore::ReadFrames(const std::string& id,
                                                                             int64_t first,
                                                                             int64_t count,
                                                                             int64_t bytes) {
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run(R"sql(
      SELECT checksum, frame FROM (
        SELECT *, sum(length(frame)) OVER (ORDER BY number) - length(frame) AS earlier FROM frames
        WHERE job = )sql" JOB R"sql( AND number >= $2 ORDER BY number LIMIT $3) AS page
      WHERE earlier = 0 OR earlier < $4 ORDER BY number)sql",
                                                               {id, first, count, bytes}));
  std::vector<protocol::StoredFrame> frames;
  for (int row = 0; row < rows.size(); ++row) {
    if (!TakeFrame(rows.Bytes(row, 1), rows.Integer(row, 0), first, frames)) break;
  }
  if (frames.empty()) return DamagedFrame(id, first);
  return frames;
}

absl::StatusOr<std::map<std::string, int64_t>> PostgresStore::Segments(const std::string& id) {
  ASSIGN_OR_RETURN(const postgres::Rows rows,
                   connection_->Run("SELECT name, length FROM segments WHERE job = " JOB, {id}));
  std::map<std::string, int64_t> lengths;
  for (int row = 0; row < rows.size(); ++row) {
    lengths.emplace(rows.Bytes(row, 0), rows.Integer(row, 1));
  }
  return lengths;
}

void PostgresStore::SetDrained(const std::string& device_id, bool drained) {
  Write(drained ? "INSERT INTO drained_devices VALUES ($1) ON CONFLICT DO NOTHING"
                : "DELETE FROM drained_devices WHERE id = $1",
        {device_id});
}

absl::StatusOr<std::set<std::string>> PostgresStore::DrainedDevices() {
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run("SELECT id FROM drained_devices"));
  std::set<std::string> ids;
  for (int row = 0; row < rows.size(); ++row) ids.emplace(rows.Bytes(row, 0));
  return ids;
}

#undef JOB

}  // namespace orrery::jobs
