// Moves a single server's jobs from SQLite to PostgreSQL.
#ifndef ORRERY_SERVER_JOBS_MIGRATION_H_
#define ORRERY_SERVER_JOBS_MIGRATION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/jobs/options.h"

namespace orrery::jobs {

struct Migrated {
  int64_t jobs = 0;
  int64_t frames = 0;
};

// From `options.data_dir`, which no server may be using, to `options.store`, which must be empty.
// The folder becomes that store's volume, and its files stay where they are. Until the last step
// the folder is unchanged, and a run that was cut short can be repeated.
absl::StatusOr<Migrated> Migrate(const Options& options);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_MIGRATION_H_
