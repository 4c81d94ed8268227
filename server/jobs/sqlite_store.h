// The store of a single server.
#ifndef ORRERY_SERVER_JOBS_SQLITE_STORE_H_
#define ORRERY_SERVER_JOBS_SQLITE_STORE_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/jobs/store.h"

namespace orrery::jobs {

// Creates the file if it is missing. No other process can read it while the store lives.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& path);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_SQLITE_STORE_H_
