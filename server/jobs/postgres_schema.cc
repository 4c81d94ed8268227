#include "server/jobs/postgres_schema.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"

namespace orrery::jobs {
namespace {

constexpr int64_t kSetUpLock = 0x4f525259494e4954;  // "ORRYINIT"

// Statements, with a blank line between them. The other columns of `jobs` repeat parts of `record`,
// a serialised Record. Long texts are indexed by their SHA-256, since an index's rows are limited.
// `changed` is the transaction that wrote a row, by which servers find what is new to them.
constexpr char kPostgresTables[] = R"sql(
CREATE TABLE store (version bigint NOT NULL, id text NOT NULL, stage text NOT NULL)

CREATE TABLE jobs (
  position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id bytea NOT NULL UNIQUE,
  submitter bytea NOT NULL,
  request_key bytea,
  group_key bytea,
  state bigint NOT NULL,
  state_micros bigint NOT NULL,
  bytes bigint NOT NULL,
  devices bigint NOT NULL,
  owner bigint NOT NULL,
  writer bigint NOT NULL,
  changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
  record bytea NOT NULL)
WITH (autovacuum_vacuum_scale_factor = 0.01)

CREATE UNIQUE INDEX by_request ON jobs (submitter, request_key) WHERE request_key IS NOT NULL

CREATE INDEX by_state ON jobs (state, position)

CREATE INDEX by_user ON jobs (submitter, state, position)

CREATE INDEX by_group ON jobs (group_key, state, position) WHERE group_key IS NOT NULL

CREATE INDEX by_user_group ON jobs (submitter, group_key, state, position)
WHERE group_key IS NOT NULL

CREATE INDEX by_age ON jobs (state, state_micros)

CREATE INDEX by_owner ON jobs (owner) WHERE owner != 0

CREATE INDEX by_change ON jobs (changed)

CREATE TABLE origins (
  job bigint PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  origin bytea NOT NULL)

CREATE TABLE segments (
  job bigint REFERENCES jobs ON DELETE CASCADE,
  name bytea,
  length bigint NOT NULL,
  PRIMARY KEY (job, name))

CREATE TABLE frames (
  job bigint,
  number bigint,
  checksum bigint NOT NULL,
  frame bytea NOT NULL,
  PRIMARY KEY (job, number))

-- Removed jobs with too many frames for one statement. Those from `next` on are left.
CREATE TABLE purges (job bigint PRIMARY KEY, next bigint NOT NULL)

CREATE TABLE drained_devices (id bytea PRIMARY KEY)

-- Running totals. Each session adds to rows of its own, so that none waits for another.
CREATE TABLE tallies (
  submitter bytea,
  state bigint,
  backend integer,
  jobs bigint NOT NULL,
  bytes bigint NOT NULL,
  PRIMARY KEY (submitter, state, backend))

CREATE FUNCTION add_to_tally(bytea, bigint, bigint, bigint) RETURNS void LANGUAGE plpgsql
SET search_path = orrery AS $$ BEGIN
  INSERT INTO tallies AS t VALUES ($1, $2, pg_backend_pid(), $3, $4)
  ON CONFLICT (submitter, state, backend) DO UPDATE SET jobs = t.jobs + $3, bytes = t.bytes + $4;
END $$

CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF (old.state, old.bytes) = (new.state, new.bytes) THEN RETURN NULL; END IF;
  IF tg_op != 'INSERT' THEN PERFORM orrery.add_to_tally(old.submitter, old.state, -1, -old.bytes);
  END IF;
  IF tg_op != 'DELETE' THEN PERFORM orrery.add_to_tally(new.submitter, new.state, 1, new.bytes);
  END IF;
  RETURN NULL;
END $$

CREATE TRIGGER tally AFTER INSERT OR UPDATE OR DELETE ON jobs FOR EACH ROW EXECUTE FUNCTION tally()

-- A row is a lease. `presence` is a serialised Presence, and `backend` the holder's session.
CREATE TABLE servers (
  lease bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name bytea NOT NULL,
  backend integer NOT NULL,
  renewed timestamptz NOT NULL,
  expires timestamptz NOT NULL,
  presence bytea NOT NULL)

-- The fence. Every transaction that writes calls it, and no lease ends while one is open.
CREATE FUNCTION hold_lease(bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  PERFORM FROM orrery.servers WHERE lease = $1 FOR KEY SHARE SKIP LOCKED;
  IF NOT FOUND THEN RAISE 'this server''s lease has run out'; END IF;
END $$

-- The state that a job's owner is asked to put it in; 0 says that the job was removed.
CREATE TABLE notices (
  job bytea NOT NULL,
  attempt bigint NOT NULL,
  state bigint NOT NULL,
  reason bytea NOT NULL,
  posted timestamptz NOT NULL DEFAULT now(),
  changed xid8 NOT NULL DEFAULT pg_current_xact_id())

CREATE INDEX notices_by_job ON notices (job)

CREATE INDEX notices_by_age ON notices (posted)

CREATE INDEX notices_by_change ON notices (changed)

-- Each user's decayed device-seconds, as of a time.
CREATE TABLE usage (submitter bytea PRIMARY KEY, seconds float8 NOT NULL, at timestamptz NOT NULL)

CREATE FUNCTION decayed(seconds float8, at timestamptz, half_life float8) RETURNS float8
LANGUAGE sql STABLE AS $$
  SELECT seconds * 0.5 ^ least(greatest(extract(epoch FROM now() - at)::float8 / half_life, 0), 99)
$$)sql";

struct Identity {
  std::string id;
  // "new" or "importing" until a folder has the id, and then "ready".
  std::string stage;
};

// None if the database has no store.
absl::StatusOr<std::optional<Identity>> Identify(postgres::Connection& connection,
                                                 const postgres::Address& address) {
  ASSIGN_OR_RETURN(const postgres::Rows tables, connection.Run(R"sql(
      SELECT count(DISTINCT c.oid), count(*) FILTER (WHERE relname = 'store' AND attname = 'version')
      FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
      WHERE relnamespace = to_regnamespace('orrery'))sql"));
  if (tables.Integer(0, 0) == 0) return std::nullopt;
  int64_t version = 0;
  if (tables.Integer(0, 1) > 0) {
    ASSIGN_OR_RETURN(version, connection.Integer("SELECT version::bigint FROM store"));
  }
  if (version < 1) {
    return absl::FailedPreconditionError(
        absl::StrCat("the schema `orrery` of ", address.name(),
                     " holds tables that are not a whole store; choose another database"));
  }
  if (version > kPostgresVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        address.name(), " was written by a newer Orrery (format ", version, "; this one reads ",
        kPostgresVersion, "); upgrade the server, or choose another --store"));
  }
  ASSIGN_OR_RETURN(const postgres::Rows row, connection.Run("SELECT id, stage FROM store"));
  return Identity{std::string(row.Bytes(0, 0)), std::string(row.Bytes(0, 1))};
}

absl::Status CreateTables(postgres::Connection& connection, std::string_view stage) {
  ASSIGN_OR_RETURN(const int64_t has_schema,
                   connection.Integer("SELECT to_regnamespace('orrery') IS NOT NULL"));
  if (has_schema == 0) connection.Queue("CREATE SCHEMA orrery");
  for (const absl::string_view statement : absl::StrSplit(kPostgresTables, "\n\n")) {
    connection.Queue(std::string(statement));
  }
  return connection
      .Run("INSERT INTO store VALUES ($1, gen_random_uuid(), convert_from($2, 'UTF8'))",
           {int64_t{kPostgresVersion}, stage})
      .status();
}

// An error if the folder is not that store's, and cannot become so.
absl::Status CheckFolder(const std::optional<Identity>& store, const postgres::Address& address,
                         const DataFolder& folder) {
  ASSIGN_OR_RETURN(const std::string mark, folder.StoreId());
  if (store && mark == store->id) return absl::OkStatus();
  const auto refuse = [&](const auto&... why) {
    return absl::FailedPreconditionError(
        absl::StrCat("the data folder ", folder.root().string(), " ", why...));
  };
  std::error_code ignored;
  if (!mark.empty()) {
    return refuse("belongs to another store than ", address.name(), store ? "" : ", which is empty",
                  "; check --store and --data-dir, or restore the two from one backup");
  }
  if (std::filesystem::exists(folder.database(), ignored)) {
    return refuse(
        "holds a single server's jobs; move them with `orrery-server migrate`, or choose another "
        "--data-dir");
  }
  if (store && store->stage != "new") {
    return refuse("is not the volume of the store ", address.name(),
                  "; mount the volume that its other servers use, and name it with --data-dir");
  }
  if (folder.HasJobFiles()) {
    return refuse("holds jobs' files of no known store; restore it whole, or choose another one");
  }
  return absl::OkStatus();
}

// Each step can be repeated after a crash.
absl::Status TieFolder(postgres::Connection& connection, const postgres::Address& address,
                       const DataFolder& folder) {
  ASSIGN_OR_RETURN(const std::optional<Identity> store, Identify(connection, address));
  RETURN_IF_ERROR(folder.SetStoreId(store.value_or(Identity()).id));
  return connection.Run("UPDATE store SET stage = 'ready'").status();
}

}  // namespace

absl::Status PrepareStore(postgres::Connection& connection, const postgres::Address& address,
                          const DataFolder& folder) {
  ASSIGN_OR_RETURN(std::optional<Identity> store, Identify(connection, address));
  if (store && store->stage == "ready") return CheckFolder(store, address, folder);
  // Several servers may start on a new store at once.
  RETURN_IF_ERROR(connection.Run("SELECT pg_advisory_lock($1)", {kSetUpLock}).status());
  ASSIGN_OR_RETURN(store, Identify(connection, address));
  RETURN_IF_ERROR(CheckFolder(store, address, folder));
  if (!store) RETURN_IF_ERROR(CreateTables(connection, "new"));
  RETURN_IF_ERROR(TieFolder(connection, address, folder));
  return connection.Run("SELECT pg_advisory_unlock($1)", {kSetUpLock}).status();
}

absl::Status CheckStore(postgres::Connection& connection, const postgres::Address& address,
                        const DataFolder& folder) {
  ASSIGN_OR_RETURN(const std::optional<Identity> store, Identify(connection, address));
  if (!store) return absl::FailedPreconditionError(address.name() + " no longer holds a store");
  return CheckFolder(store, address, folder);
}

absl::Status BeginImport(postgres::Connection& connection, const postgres::Address& address) {
  RETURN_IF_ERROR(connection.Run("SELECT pg_advisory_lock($1)", {kSetUpLock}).status());
  ASSIGN_OR_RETURN(const std::optional<Identity> store, Identify(connection, address));
  if (store && store->stage != "importing") {
    return absl::FailedPreconditionError(
        absl::StrCat(address.name(), " holds a store already; name an empty database"));
  }
  if (store) RETURN_IF_ERROR(connection.Run("DROP SCHEMA orrery CASCADE").status());
  return CreateTables(connection, "importing");
}

absl::Status FinishImport(postgres::Connection& connection, const postgres::Address& address,
                          const DataFolder& folder) {
  RETURN_IF_ERROR(connection.Run("ANALYZE jobs, frames").status());
  const absl::Status tied = TieFolder(connection, address, folder);
  // Once the folder has the id there is no way back, and the first server does the rest.
  return folder.StoreId().value_or("").empty() ? tied : absl::OkStatus();
}

}  // namespace orrery::jobs
