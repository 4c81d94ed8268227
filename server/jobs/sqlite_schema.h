// The tables of the SQLite store, and their version.
#ifndef ORRERY_SERVER_JOBS_SQLITE_SCHEMA_H_
#define ORRERY_SERVER_JOBS_SQLITE_SCHEMA_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/jobs/sqlite.h"

namespace orrery::jobs {

inline constexpr int kSchemaVersion = 1;

// Opens a job database for this process alone, and creates the tables in a new one. A file of a
// newer version, or of another program, is refused untouched.
absl::StatusOr<std::unique_ptr<sqlite::Database>> OpenJobDatabase(
    const std::filesystem::path& path);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_SQLITE_SCHEMA_H_
