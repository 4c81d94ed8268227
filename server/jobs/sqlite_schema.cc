#include "server/jobs/sqlite_schema.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::jobs {
namespace {

constexpr int64_t kApplicationId = 0x4f525259;  // "ORRY"

// An index ends with the row's `position` unasked, so each one below lists its jobs in order. The
// other columns of `jobs` repeat parts of `record`, which is a serialised Record.
constexpr char kTables[] = R"sql(
CREATE TABLE jobs (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  user TEXT NOT NULL,
  request_id TEXT NOT NULL,
  job_group TEXT NOT NULL,
  state INTEGER NOT NULL,
  state_micros INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  record BLOB NOT NULL);
CREATE UNIQUE INDEX by_request ON jobs (user, request_id) WHERE request_id != '';
CREATE INDEX by_state ON jobs (state);
CREATE INDEX by_user ON jobs (user, state);
CREATE INDEX by_group ON jobs (job_group, state) WHERE job_group != '';
CREATE INDEX by_user_group ON jobs (user, job_group, state) WHERE job_group != '';
CREATE INDEX by_age ON jobs (state, state_micros);

CREATE TABLE origins (
  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  origin BLOB NOT NULL);

CREATE TABLE frames (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  number INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  frame BLOB NOT NULL,
  PRIMARY KEY (job, number));

CREATE TABLE segments (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  name TEXT NOT NULL,
  length INTEGER NOT NULL,
  PRIMARY KEY (job, name)) WITHOUT ROWID;

CREATE TABLE drained_devices (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- Running totals, so that quotas and metrics never count rows.
CREATE TABLE tallies (
  user TEXT NOT NULL,
  state INTEGER NOT NULL,
  jobs INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (user, state)) WITHOUT ROWID;
)sql";

constexpr char kCountNew[] = R"sql(
  INSERT INTO tallies VALUES (new.user, new.state, 1, new.bytes)
  ON CONFLICT DO UPDATE SET jobs = jobs + 1, bytes = bytes + new.bytes;
)sql";

constexpr char kDiscountOld[] = R"sql(
  UPDATE tallies SET jobs = jobs - 1, bytes = bytes - old.bytes
  WHERE user = old.user AND state = old.state;
)sql";

std::string Trigger(const char* event, const std::string& body) {
  return absl::StrCat("CREATE TRIGGER tally_", event, " AFTER ", event, " ON jobs BEGIN", body,
                      "END;");
}

}  // namespace

absl::StatusOr<std::unique_ptr<sqlite::Database>> OpenJobDatabase(
    const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<sqlite::Database> database, sqlite::Database::Open(path));
  // Held exclusively, the write-ahead log needs no shared memory, which network file systems lack.
  RETURN_IF_ERROR(database->Execute("PRAGMA locking_mode = EXCLUSIVE"));
  ASSIGN_OR_RETURN(const int64_t tables, database->Integer("SELECT count(*) FROM sqlite_schema"));
  ASSIGN_OR_RETURN(const int64_t application, database->Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database->Integer("PRAGMA user_version"));
  if (tables > 0 && application != kApplicationId) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " is another program's database; choose another --data-dir"));
  }
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), " was written by a newer Orrery (format ", version, "; this one reads ",
        kSchemaVersion, "); upgrade the server, or choose another --data-dir"));
  }

  database->CheckpointOnClose();
  if (tables == 0) RETURN_IF_ERROR(database->Execute("PRAGMA auto_vacuum = INCREMENTAL"));
  RETURN_IF_ERROR(database->Execute(R"sql(
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA journal_size_limit = 16777216;
      PRAGMA foreign_keys = ON;
      PRAGMA secure_delete = FAST;
      PRAGMA temp_store = MEMORY;)sql"));
  if (tables == 0) {
    RETURN_IF_ERROR(database->Execute(absl::StrCat(
        "BEGIN;", kTables, Trigger("insert", kCountNew), Trigger("delete", kDiscountOld),
        Trigger("update", absl::StrCat(kDiscountOld, kCountNew)), "PRAGMA application_id = ",
        kApplicationId, "; PRAGMA user_version = ", kSchemaVersion, "; COMMIT")));
  }
  return database;
}

}  // namespace orrery::jobs
