// The tables of the PostgreSQL store, their version, and the tie between them and one data folder.
#ifndef ORRERY_SERVER_JOBS_POSTGRES_SCHEMA_H_
#define ORRERY_SERVER_JOBS_POSTGRES_SCHEMA_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "server/jobs/data_folder.h"
#include "server/jobs/postgres.h"

namespace orrery::jobs {

inline constexpr int kPostgresVersion = 1;

// The advisory lock that deploy/backup.sh holds while no file may be removed: "ORRYBACK".
inline constexpr int64_t kBackupLock = 0x4f5252594241434b;

// Creates the tables in a database that has none, and marks the folder as theirs. A store of a
// newer version, another program's tables, and a folder that is not the store's are refused
// untouched.
absl::Status PrepareStore(postgres::Connection& connection, const postgres::Address& address,
                          const DataFolder& folder);

// The same checks, for a later connection. It changes nothing.
absl::Status CheckStore(postgres::Connection& connection, const postgres::Address& address,
                        const DataFolder& folder);

// Creates tables that no server uses until FinishImport. They replace those of an import that was
// cut short; any other store is refused. The connection keeps a lock until it ends.
absl::Status BeginImport(postgres::Connection& connection, const postgres::Address& address);
absl::Status FinishImport(postgres::Connection& connection, const postgres::Address& address,
                          const DataFolder& folder);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_POSTGRES_SCHEMA_H_
