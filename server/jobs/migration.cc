#include "server/jobs/migration.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "proto/device_ids.h"
#include "server/jobs/postgres_schema.h"
#include "server/jobs/postgres_store.h"
#include "server/jobs/sqlite_store.h"

namespace orrery::jobs {
namespace {

constexpr int kRowsPerCommit = 256;
constexpr int64_t kCopiedBytesAtOnce = 4 << 20;

absl::StatusOr<std::vector<std::string>> IdsNewestFirst(Store& store) {
  std::vector<std::string> ids;
  int64_t before = std::numeric_limits<int64_t>::max();
  for (int64_t last = 0; before != last;) {
    last = before;
    RETURN_IF_ERROR(store.List({}, last, 1000, [&](int64_t position, const Record& record) {
      before = position;
      ids.push_back(record.job().id());
      return true;
    }));
  }
  return ids;
}

// What is damaged stays missing, which reads the same.
absl::Status CopyJob(const v1::Job& job, Store& from, Store& to, Migrated& done) {
  const absl::StatusOr<std::optional<Origin>> found = from.FindOrigin(job.id());
  if (!absl::IsDataLoss(found.status())) RETURN_IF_ERROR(found.status());
  if (const auto origin = found.value_or(std::nullopt)) to.SetOrigin(job.id(), *origin);
  for (int64_t next = 0; next < job.frame_count();) {
    const auto frames = from.ReadFrames(job.id(), next, kRowsPerCommit, kCopiedBytesAtOnce);
    if (absl::IsDataLoss(frames.status())) {
      LogWarning("a damaged frame is left behind", {{"job", job.id()}, {"frame", next++}});
      continue;
    }
    RETURN_IF_ERROR(frames.status());
    for (const protocol::StoredFrame& frame : *frames) to.AddFrame(job.id(), frame);
    next += std::ssize(*frames);
    done.frames += std::ssize(*frames);
    if (next < job.frame_count()) RETURN_IF_ERROR(to.Commit());
  }
  return ++done.jobs % kRowsPerCommit == 0 ? to.Commit() : absl::OkStatus();
}

absl::StatusOr<Migrated> CopyStore(Store& from, Store& to, const std::string& server_name) {
  Migrated done;
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, IdsNewestFirst(from));
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    ASSIGN_OR_RETURN(std::optional<Record> record, from.Find(*id));
    if (!record) continue;
    if (record->job().state() == v1::JOB_STATE_RUNNING) {  // Its server was killed.
      record->mutable_job()->set_state(v1::JOB_STATE_QUEUED);
    }
    to.Insert(*record);
    RETURN_IF_ERROR(CopyJob(record->job(), from, to, done));
  }
  ASSIGN_OR_RETURN(const std::set<std::string> drained, from.DrainedDevices());
  for (const std::string& id : drained) to.SetDrained(DeviceIdOn(server_name, id), true);
  RETURN_IF_ERROR(to.Commit());
  return done;
}

}  // namespace

absl::StatusOr<Migrated> Migrate(const Options& options) {
  ASSIGN_OR_RETURN(const auto address, postgres::Address::Parse(options.store));
  std::error_code error;
  if (!std::filesystem::exists(options.data_dir / "jobs.db", error)) {
    return absl::FailedPreconditionError(
        absl::StrCat(options.data_dir.string(),
                     " has no jobs.db; name the --data-dir of a single server that has not moved"));
  }
  ASSIGN_OR_RETURN(const DataFolder folder, DataFolder::Open(options.data_dir));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> from, OpenSqliteStore(folder.database()));
  ASSIGN_OR_RETURN(auto connection, postgres::Connection::Open(address, absl::Minutes(10)));
  RETURN_IF_ERROR(BeginImport(*connection, address));
  PostgresStore to(std::move(connection));
  ASSIGN_OR_RETURN(const Migrated done, CopyStore(*from, to, options.pool.server_name));
  from.reset();
  RETURN_IF_ERROR(FinishImport(to.connection(), address, folder));
  // So that no older version of the server can start on it.
  std::filesystem::rename(folder.database(), folder.root() / "jobs.db.migrated", error);
  if (error) LogWarning("cannot rename jobs.db", {{"cause", error.message()}});
  return done;
}

}  // namespace orrery::jobs
