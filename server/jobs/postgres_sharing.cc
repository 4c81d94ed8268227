// The half of PostgresStore through which servers know of each other.
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/jobs/postgres_store.h"

namespace orrery::jobs {
namespace {

// For what is soon written again, and harmless to lose in a crash of the database.
constexpr char kSkipSync[] = "SELECT set_config('synchronous_commit', 'off', true)";

// Each hint wakes every server. Among more, one or another is always about to look anyway.
constexpr int kMostHintedServers = 25;

// The lease $1, unless another server is ending it.
#define OWN_LEASE "(SELECT lease FROM servers WHERE lease = $1 FOR NO KEY UPDATE SKIP LOCKED)"

// The rows whose transactions had not ended at the snapshot $1. A restored row can name a
// transaction that has yet to happen here.
std::string SinceSnapshot(const std::string& select, const std::string& terms) {
  const std::string seen = "convert_from($1, 'UTF8')::pg_snapshot";
  return absl::StrCat(" UNION ALL ", select, " WHERE changed >= pg_snapshot_xmax(", seen,
                      ") AND changed < pg_snapshot_xmax(pg_current_snapshot())", terms,
                      " UNION ALL ", select, " WHERE changed = ANY (ARRAY(SELECT pg_snapshot_xip(",
                      seen, ")))", terms);
}

}  // namespace

absl::Status PostgresStore::Join(const std::string& name, absl::Duration length) {
  RETURN_IF_ERROR(Resign());
  ASSIGN_OR_RETURN(lease_, connection_->Integer(
                               "INSERT INTO servers VALUES (DEFAULT, $1, pg_backend_pid(), now(), "
                               "now() + make_interval(secs => $2), '') RETURNING lease",
                               {name, absl::ToDoubleSeconds(length)}));
  return absl::OkStatus();
}

absl::StatusOr<bool> PostgresStore::Renew(absl::Duration length, const Presence& presence) {
  connection_->Queue(kSkipSync);
  ASSIGN_OR_RETURN(
      const int64_t renewed,
      connection_->Integer("UPDATE servers SET backend = pg_backend_pid(), renewed = now(), "
                           "expires = now() + make_interval(secs => $2), presence = $3 "
                           "WHERE lease = " OWN_LEASE " AND backend != 0 RETURNING 1",
                           {lease_, absl::ToDoubleSeconds(length), presence.SerializeAsString()}));
  RETURN_IF_ERROR(LookForBackup());
  return renewed != 0;
}

absl::Status PostgresStore::Resign() {
  return connection_
      ->Run("UPDATE servers SET backend = 0, expires = '-infinity' WHERE lease = " OWN_LEASE,
            {lease_})
      .status();
}

absl::StatusOr<std::vector<PostgresStore::Member>> PostgresStore::Members() {
  // No lease could be renewed while the database was down, so each runs anew from its start.
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run(R"sql(
      SELECT lease, name, statement_timestamp() > CASE WHEN backend = 0 THEN expires
        ELSE greatest(renewed, pg_postmaster_start_time()) + (expires - renewed) END,
        backend = 0, presence FROM servers ORDER BY lease)sql"));
  crowded_ = rows.size() > kMostHintedServers;
  std::vector<Member> members;
  members.reserve(rows.size());
  for (int row = 0; row < rows.size(); ++row) {
    members.push_back({rows.Integer(row, 0), std::string(rows.Bytes(row, 1)),
                       rows.Integer(row, 2) != 0, rows.Integer(row, 3) != 0,
                       rows.Parsed<Presence>(row, 4).value_or(Presence())});
  }
  return members;
}

absl::StatusOr<std::optional<std::vector<Record>>> PostgresStore::EndLease(int64_t lease) {
  Begin();
  // A server that froze in a transaction still holds its lease, and perhaps other locks.
  connection_->Queue(R"sql(
      SELECT pg_terminate_backend(pid) FROM servers JOIN pg_stat_activity ON pid = backend
      WHERE lease = $1 AND expires < statement_timestamp() AND backend_start <= renewed
        AND xact_start IS NOT NULL AND datname = current_database() AND usename = current_user)sql",
                     {lease});
  ASSIGN_OR_RETURN(const int64_t locked,
                   connection_->Integer("SELECT 1 FROM servers WHERE lease = $1 AND "
                                        "expires < statement_timestamp() FOR UPDATE SKIP LOCKED",
                                        {lease}));
  if (locked == 0) return std::nullopt;
  Write("DELETE FROM servers WHERE lease = $1", {lease});
  ASSIGN_OR_RETURN(
      const postgres::Rows rows,
      connection_->Run("SELECT record FROM jobs WHERE owner = $1 AND owner != 0", {lease}));
  std::vector<Record> records;
  for (int row = 0; row < rows.size(); ++row) {
    if (auto record = rows.Parsed<Record>(row, 0)) records.push_back(*std::move(record));
  }
  return records;
}

void PostgresStore::Ask(const Record& record, v1::JobState state, const std::string& reason) {
  const postgres::Parameters wish = {record.job().id(), int64_t{record.attempt()}, int64_t{state},
                                     reason};
  const auto asked = connection_->Integer(
      "SELECT 1 FROM notices WHERE job = $1 AND attempt = $2 AND state = $3 "
      "AND posted > now() - interval '3 seconds'",
      wish);
  if (asked.value_or(1) == 0) Write("INSERT INTO notices VALUES ($1, $2, $3, $4)", wish);
}

absl::StatusOr<PostgresStore::News> PostgresStore::ReadNews() {
  if (snapshot_.empty()) {
    RETURN_IF_ERROR(SkipNews());
    return News{.gap = true};
  }
  enum Kind { kSnapshot, kJob, kNotice };
  static const std::string sql = absl::StrCat(
      "SELECT 0, pg_current_snapshot()::text::bytea, 0::bigint, 0::bigint, ''::bytea",
      SinceSnapshot(absl::StrCat("SELECT 1, id, 0, 0, CASE WHEN owner = 0 AND state = ",
                                 v1::JOB_STATE_QUEUED, " THEN record END FROM jobs"),
                    " AND writer != $2"),
      SinceSnapshot("SELECT 2, job, attempt, state, reason FROM notices", ""));
  ASSIGN_OR_RETURN(const postgres::Rows rows, connection_->Run(sql, {snapshot_, lease_}));
  News news;
  for (int row = 0; row < rows.size(); ++row) {
    std::string id(rows.Bytes(row, 1));
    const auto state = static_cast<v1::JobState>(rows.Integer(row, 3));
    const std::string_view bytes = rows.Bytes(row, 4);
    if (rows.Integer(row, 0) == kSnapshot) {
      snapshot_ = std::move(id);
    } else if (state != v1::JOB_STATE_UNSPECIFIED) {
      news.wishes.push_back({std::move(id), rows.Integer(row, 2), state, std::string(bytes)});
    } else {
      news.changes.push_back(
          {std::move(id), bytes.empty() ? std::nullopt : rows.Parsed<Record>(row, 4)});
    }
  }
  return news;
}

absl::Status PostgresStore::SkipNews() {
  ASSIGN_OR_RETURN(const postgres::Rows rows,
                   connection_->Run("SELECT pg_current_snapshot()::text"));
  snapshot_ = rows.Bytes(0, 0);
  return absl::OkStatus();
}

absl::StatusOr<std::map<std::string, double>> PostgresStore::ShareUsage(
    const std::map<std::string, double>& charges, absl::Duration half_life) {
  const double half_life_seconds = absl::ToDoubleSeconds(half_life);
  // One statement, so that its locks never wait for this process; in order, against deadlocks.
  if (!charges.empty()) {
    std::string list;
    for (const auto& [user, seconds] : charges) {
      absl::StrAppend(&list, list.empty() ? "" : ",", absl::BytesToHexString(user), " ", seconds);
    }
    connection_->Queue(kSkipSync);
    RETURN_IF_ERROR(connection_
                        ->Run(R"sql(
        INSERT INTO usage AS u
        SELECT decode(split_part(item, ' ', 1), 'hex'), split_part(item, ' ', 2)::float8, now()
        FROM unnest(string_to_array(convert_from($1, 'UTF8'), ',')) AS item ORDER BY 1
        ON CONFLICT (submitter) DO UPDATE
        SET seconds = greatest(decayed(u.seconds, u.at, $2) + excluded.seconds, 0), at = now())sql",
                              {list, half_life_seconds})
                        .status());
  }
  ASSIGN_OR_RETURN(const postgres::Rows rows,
                   connection_->Run("SELECT submitter, decayed(seconds, at, $1) FROM usage",
                                    {half_life_seconds}));
  std::map<std::string, double> usage;
  for (int row = 0; row < rows.size(); ++row) usage.emplace(rows.Bytes(row, 0), rows.Real(row, 1));
  return usage;
}

absl::StatusOr<std::map<std::string, int>> PostgresStore::DevicesElsewhere() {
  ASSIGN_OR_RETURN(const postgres::Rows rows,
                   connection_->Run("SELECT submitter, sum(devices)::bigint FROM jobs WHERE "
                                    "owner != 0 AND owner != $1 AND state = $2 GROUP BY submitter",
                                    {lease_, int64_t{v1::JOB_STATE_RUNNING}}));
  std::map<std::string, int> devices;
  for (int row = 0; row < rows.size(); ++row) {
    devices.emplace(rows.Bytes(row, 0), rows.Integer(row, 1));
  }
  return devices;
}

absl::Status PostgresStore::Prune(absl::Duration half_life) {
  connection_->Queue(kSkipSync);
  return connection_
      ->Run(R"sql(
      WITH old_notices AS (
        DELETE FROM notices WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM notices WHERE posted < now() - interval '10 minutes'
          LIMIT 10000 FOR UPDATE SKIP LOCKED))
      ), forgotten AS (
        DELETE FROM usage WHERE submitter = ANY (ARRAY(
          SELECT submitter FROM usage WHERE decayed(seconds, at, $1) < 0.001 FOR UPDATE SKIP LOCKED))
      ), purge AS (
        SELECT *, EXISTS (SELECT FROM frames WHERE job = p.job AND number >= next + 10000) AS more
        FROM purges p LIMIT 1 FOR UPDATE SKIP LOCKED
      ), purged AS (
        DELETE FROM frames WHERE job = (SELECT job FROM purge)
          AND number BETWEEN (SELECT next FROM purge) AND (SELECT next + 9999 FROM purge)
      ), going_on AS (
        UPDATE purges SET next = next + 10000 WHERE job = (SELECT job FROM purge WHERE more)
      ), done AS (
        DELETE FROM purges WHERE job = (SELECT job FROM purge WHERE NOT more)
      ), of_ended_sessions AS (
        DELETE FROM tallies WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM tallies WHERE backend NOT IN (SELECT pid FROM pg_stat_activity)
          LIMIT 1000 FOR UPDATE SKIP LOCKED)) RETURNING *)
      SELECT add_to_tally(submitter, state, sum(jobs)::bigint, sum(bytes)::bigint)
      FROM of_ended_sessions GROUP BY submitter, state HAVING sum(jobs) != 0 OR sum(bytes) != 0)sql",
            {absl::ToDoubleSeconds(half_life)})
      .status();
}

#undef OWN_LEASE

}  // namespace orrery::jobs
