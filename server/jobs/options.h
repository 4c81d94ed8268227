// What an operator can set about jobs and their storage.
#ifndef ORRERY_SERVER_JOBS_OPTIONS_H_
#define ORRERY_SERVER_JOBS_OPTIONS_H_

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/time/time.h"
#include "server/pool/options.h"
#include "server/scheduler/types.h"

namespace orrery::jobs {

struct Options {
  // Created if it is missing, and locked while the service lives.
  std::filesystem::path data_dir;
  // The URL of a PostgreSQL store, which other servers may share with the folder. It can hold a
  // password. Default: SQLite, in the folder.
  std::string store;
  // How long after a server's last sign of life the others take its jobs.
  absl::Duration lease = absl::Seconds(10);
  pool::Options pool;
  scheduler::Options scheduler;

  // The frames of one job.
  int64_t max_output_bytes = int64_t{100} << 30;
  // Below this much free disk, submits are refused and jobs wait.
  int64_t min_free_disk_bytes = int64_t{1} << 30;
  // Jobs are removed this long after they end.
  absl::Duration expire_after = absl::InfiniteDuration();

  // Running time between a job's checkpoints.
  absl::Duration checkpoint_interval = absl::Minutes(1);
  // How often a job is started again after its worker failed under it, before the job fails.
  int max_retries = 3;
  // How long Shutdown waits for checkpoints.
  absl::Duration shutdown_timeout = absl::Seconds(25);
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_OPTIONS_H_
