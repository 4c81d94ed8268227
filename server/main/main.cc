// orrery-server.
#include "server/worker/main.h"

#include <cstdio>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/jobs/migration.h"
#include "server/main/command_line.h"
#include "server/main/serve.h"
#include "server/main/settings.h"
#include "server/main/token_commands.h"
#include "server/pool/inventory.h"
#include "server/worker/tuner.h"
#include "server/worker/tunings.h"

namespace orrery::server {
namespace {

constexpr char kUsage[] =
    R"(Runs n-body jobs on this machine's OpenCL devices, and serves them over gRPC.

Usage:
  orrery-server [FLAGS]
  orrery-server tune [MOST_BODIES] [--devices LIST]
  orrery-server migrate --data-dir DIR --store URL
  orrery-server add-token USER --users-file FILE [--admin]
  orrery-server revoke-token ID|USER --users-file FILE
  orrery-server list-users --users-file FILE
  orrery-server --help | --version

Durations look like 0.5s, 10m or 24h, and sizes like 4096 or 100GiB.
Exit status: 0 success, 1 failure, 2 bad usage.
)";

absl::Status RunMigrate(const std::vector<std::string>& words, const jobs::Options& options) {
  if (words.size() > 1 || options.store.empty()) {
    return absl::InvalidArgumentError("migrate takes --data-dir DIR and --store URL");
  }
  ASSIGN_OR_RETURN(const jobs::Migrated moved, jobs::Migrate(options));
  absl::PrintF("Moved %d jobs and %d frames. Start servers with this --store and --data-dir.\n",
               moved.jobs, moved.frames);
  return absl::OkStatus();
}

absl::Status RunTune(const std::vector<std::string>& words, const pool::Options& options) {
  int most_bodies = std::numeric_limits<int>::max();
  if (words.size() > 2 ||
      (words.size() == 2 && (!absl::SimpleAtoi(words[1], &most_bodies) || most_bodies < 2048))) {
    return absl::InvalidArgumentError("tune takes at most a number of bodies, from 2048 up");
  }
  ASSIGN_OR_RETURN(const protocol::Inventory inventory, pool::Probe(options.start_timeout));
  ASSIGN_OR_RETURN(const std::vector<v1::Device> devices, pool::SelectDevices(inventory, options));
  std::vector<std::string> ids;
  for (const v1::Device& device : devices) {
    if (device.float64()) ids.push_back(device.id());
  }
  return worker::Tune(ids, most_bodies);
}

// Sets `json_log` once errors belong in the log.
absl::Status Run(std::span<char* const> arguments, bool& json_log) {
  const std::vector<FlagGroup> groups = FlagGroups();
  ASSIGN_OR_RETURN(const CommandLine line, ParseCommandLine(arguments, groups));
  if (line.help || line.version) {
    absl::PrintF("%s",
                 line.help ? kUsage + DescribeFlags(groups) : "orrery-server " ORRERY_VERSION "\n");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Settings settings, ReadSettings());
  if (!line.words.empty() && line.words[0] == "migrate")
    return RunMigrate(line.words, settings.jobs);
  if (!line.words.empty() && line.words[0] == "tune")
    return RunTune(line.words, settings.jobs.pool);
  if (!line.words.empty()) return RunTokenCommand(line.words, settings);
  if (settings.admin) return absl::InvalidArgumentError("--admin goes with add-token");
  ConfigureLog(settings.log_level, settings.log_format);
  json_log = settings.log_format == LogFormat::kJson;
  RETURN_IF_ERROR(worker::ReadTunings(worker::TuningsPath()).status());
  return Serve(settings);
}

}  // namespace
}  // namespace orrery::server

int main(int argc, char** argv) {
  orrery::worker::RunIfWorker(argc, argv);
  bool json_log = false;
  const absl::Status status = orrery::server::Run({argv + 1, argv + argc}, json_log);
  if (status.ok()) return 0;
  const bool bad_usage = absl::IsInvalidArgument(status);
  if (json_log) {
    orrery::LogError("cannot serve", {{"cause", status}});
  } else {
    absl::FPrintF(stderr, "orrery-server: %s\n%s", status.message(),
                  bad_usage ? "See orrery-server --help.\n" : "");
  }
  return bad_usage ? 2 : 1;
}
