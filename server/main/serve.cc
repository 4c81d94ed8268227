#include "server/main/serve.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/api/server.h"
#include "server/main/stop_request.h"

namespace orrery::server {
namespace {

constexpr absl::Duration kHealthInterval = absl::Milliseconds(200);
constexpr absl::Duration kSelfTestInterval = absl::Milliseconds(5);
constexpr absl::Duration kCallGrace = absl::Seconds(1);

void TuneProcess() {
#ifdef __GLIBC__
  // Chunks pass through many threads, and each arena would keep its own peak of them. Below the
  // two thresholds, a chunk's memory is used again without a trip to the kernel.
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
  // The usual 1,024 descriptors are too few for a thousand watchers.
  if (rlimit limit = {}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  // In Debian's build, every lock would otherwise update a global graph.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

absl::Status CheckDataDir(const Settings& settings) {
  const std::filesystem::path& path = settings.jobs.data_dir;
  if (path.empty()) {
    return absl::InvalidArgumentError(settings.is_private ? "--private needs --data-dir"
                                                          : "$HOME is not set; give --data-dir");
  }
  // A new store would be tied to one account's own folder.
  if (!settings.jobs.store.empty() && settings.default_data_dir) {
    return absl::InvalidArgumentError(
        "--store needs --data-dir, the folder that its servers share");
  }
  std::error_code error;
  if (settings.is_private && std::filesystem::exists(path, error) &&
      !(std::filesystem::is_directory(path, error) && std::filesystem::is_empty(path, error))) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "--private removes --data-dir when it stops, and %s is not an empty folder; name a new one",
        path.string()));
  }
  return absl::OkStatus();
}

// A new folder is closed to the machine's other accounts, since it holds every user's jobs.
absl::Status CreateDataDir(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return absl::OkStatus();
  if (const absl::Status made = CreateDirectories(path); !made.ok()) {
    return {made.code(), absl::StrCat(made.message(), "; choose another folder with --data-dir")};
  }
  if (std::filesystem::is_directory(path, ignored)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, ignored);
  }
  return absl::OkStatus();
}

void RemovePrivateFolder(const Settings& settings) {
  if (!settings.is_private) return;
  // During start-up, another thread may still be adding a file.
  std::error_code error;
  for (int tries = 0; tries < 3 && (tries == 0 || error); ++tries) {
    std::filesystem::remove_all(settings.jobs.data_dir, error);
  }
  if (error) LogWarning("cannot remove the data folder", {{"cause", error.message()}});
}

// None if metrics are off.
absl::StatusOr<std::optional<access::Address>> MetricsAddress(const Settings& settings) {
  if (settings.metrics_listen.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const auto address,
                   access::Address::Parse(settings.metrics_listen, "--metrics-listen"));
  if (address.is_unix()) return absl::InvalidArgumentError("--metrics-listen takes HOST:PORT");
  RETURN_IF_ERROR(access::CheckMetricsSecurity(settings.security, address));
  return address;
}

// Returns the address in use.
absl::StatusOr<std::string> ServeMetrics(const access::Address& address,
                                         metrics::Metrics& metrics) {
  if (const absl::Status free = address.CheckFree(); !free.ok()) {
    return absl::UnavailableError(
        absl::StrCat(free.message(), ", or turn metrics off with --metrics-listen \"\""));
  }
  ASSIGN_OR_RETURN(const int port, metrics.Serve(address.ToString()));
  return address.WithPort(port);
}

// Passes the health of the store and the devices on, whenever it changes.
class HealthRelay {
 public:
  HealthRelay(api::Server& server, metrics::Metrics& metrics)
      : server_(server), metrics_(metrics) {}

  void Set(const jobs::Health& health) {
    if (serving_ == health.serving) return;
    if (!health.serving && !health.reason.empty()) {
      LogWarning("not healthy", {{"cause", health.reason}});
    } else if (health.serving && serving_.has_value()) {
      LogInfo("healthy again");
    }
    serving_ = health.serving;
    server_.SetServing(health.serving);
    metrics_.SetHealthy(health.serving);
  }

 private:
  api::Server& server_;
  metrics::Metrics& metrics_;
  std::optional<bool> serving_;
};

// Shared with the thread that waits for a stop request, which may outlive Serve.
struct Stop {
  absl::Mutex mutex;
  bool starting ABSL_GUARDED_BY(mutex) = true;
  absl::Notification requested;
};

}  // namespace

absl::Status Serve(const Settings& settings) {
  TuneProcess();
  api::CaptureLibraryLogs();
  ASSIGN_OR_RETURN(const auto address, access::Address::Parse(settings.listen, "--listen"));
  RETURN_IF_ERROR(access::CheckSecurity(settings.security, address));
  ASSIGN_OR_RETURN(const auto metrics_listen, MetricsAddress(settings));
  ASSIGN_OR_RETURN(const auto authenticator,
                   access::Authenticator::Create(
                       {.users_file = settings.security.users_file,
                        .client_certificates = !settings.security.tls_client_ca.empty(),
                        .default_quota = settings.default_quota}));
  RETURN_IF_ERROR(CheckDataDir(settings));
  const auto stop = std::make_shared<Stop>();
  // Start-up may fail because a stop took its folder. The lock lets that stop end the process.
  const absl::Cleanup remove_folder = [&] {
    const absl::MutexLock lock(&stop->mutex);
    stop->starting = false;
    RemovePrivateFolder(settings);
  };

  // Starting can take minutes. Until it ends there is nothing to save, and workers exit when
  // their sockets close.
  RETURN_IF_ERROR(OnStopRequest(settings.is_private, [stop, settings] {
    const absl::MutexLock lock(&stop->mutex);
    if (!stop->starting) return stop->requested.Notify();
    flockfile(stderr);  // Other threads would log the folder's loss as a fault of the disk.
    RemovePrivateFolder(settings);
    std::_Exit(0);
  }));

  // A stop keeps the lock until the process is gone, so the folder is never made again behind it.
  const auto unless_stopped = [&](auto make) {
    const absl::MutexLock lock(&stop->mutex);
    return make(settings.jobs.data_dir);
  };

  // Both ports are tried before the slow part. A private server's socket may lie in its folder.
  if (settings.is_private) RETURN_IF_ERROR(unless_stopped(CreateDataDir));
  RETURN_IF_ERROR(address.CheckFree());
  // Never destroyed: its HTTP server takes up to two seconds to stop.
  static metrics::Metrics& metrics = *new metrics::Metrics;
  metrics.WatchDisk(settings.jobs.data_dir);
  std::string metrics_address;
  if (metrics_listen) {
    ASSIGN_OR_RETURN(metrics_address, ServeMetrics(*metrics_listen, metrics));
  }

  RETURN_IF_ERROR(unless_stopped(CreateDataDir));
  ASSIGN_OR_RETURN(jobs::DataFolder folder, unless_stopped([&](const auto& path) {
                     return jobs::DataFolder::Open(path, /*shared=*/!settings.jobs.store.empty());
                   }));
  jobs::Options options = settings.jobs;
  options.scheduler.device_quota = [&authenticator](const std::string& user) {
    return static_cast<int>(std::min<int64_t>(authenticator->QuotaOf(user).max_devices, 1 << 20));
  };
  ASSIGN_OR_RETURN(const auto jobs, jobs::JobService::Create(options, std::move(folder), metrics));
  while (settings.is_private && !jobs->GetHealth().devices_tested)
    absl::SleepFor(kSelfTestInterval);
  // A shared server probes its devices again later; a private one's client would wait for ever.
  if (const jobs::Health first = jobs->GetHealth(); settings.is_private && !first.serving) {
    return absl::UnavailableError(first.reason);
  }
  {
    const absl::MutexLock lock(&stop->mutex);
    stop->starting = false;
  }
  ASSIGN_OR_RETURN(const auto server,
                   api::Server::Start({*jobs, *authenticator, metrics, settings.limits}, address,
                                      settings.security));
  HealthRelay health(*server, metrics);
  health.Set(jobs->GetHealth());
  const std::string listen = address.WithPort(server->port());
  LogInfo("serving", {{"version", ORRERY_VERSION},
                      {"listen", listen},
                      {"metrics", metrics_address},
                      {"data_dir", settings.jobs.data_dir.string()}});
  bool address_file_due = !settings.address_file.empty();
  do {
    const jobs::Health latest = jobs->GetHealth();
    health.Set(latest);
    if (address_file_due && latest.devices_tested) {
      address_file_due = false;
      RETURN_IF_ERROR(
          ReplaceFile(settings.address_file,
                      absl::StrFormat("{\"listen\":%s,\"metrics\":%s}\n",
                                      Quoted(listen, listen.size()), Quoted(metrics_address))));
    }
  } while (!stop->requested.WaitForNotificationWithTimeout(address_file_due ? kSelfTestInterval
                                                                            : kHealthInterval));

  LogInfo("stopping");
  health.Set({.serving = false});
  if (const absl::Status down = settings.is_private ? absl::OkStatus() : jobs->Shutdown();
      !down.ok()) {
    LogError("stopping without checkpoints", {{"cause", down}});
    std::_Exit(1);
  }
  server->Stop(settings.is_private ? absl::ZeroDuration() : kCallGrace);
  LogInfo("stopped");
  return absl::OkStatus();
}

}  // namespace orrery::server
