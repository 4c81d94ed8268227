#include "server/main/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "absl/flags/flag.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "server/jobs/postgres.h"

namespace {

using orrery::server::Bytes;
using std::string;

// The defaults are those of the options' own structs.
const orrery::server::Settings& Default() {
  static const orrery::server::Settings settings;
  return settings;
}

}  // namespace

ABSL_FLAG(string, listen, "127.0.0.1:50051", "HOST:PORT or unix:PATH for gRPC. Port 0 picks one.");
ABSL_FLAG(string, metrics_listen, "127.0.0.1:9464", "HOST:PORT for /metrics; \"\" turns it off.");
ABSL_FLAG(string, data_dir, "",
          "The folder of jobs and frames. Default: $XDG_DATA_HOME/orrery, or "
          "~/.local/share/orrery.");
ABSL_FLAG(string, devices, Default().jobs.pool.devices,
          "all, gpu, cpu, or indices such as 0,2. With --store, none serves the API alone.");
ABSL_FLAG(string, address_file, "", "A file that gets both addresses as JSON once it serves.");
ABSL_FLAG(bool, private, false,
          "Serve one client: log little, ignore SIGINT, and when stdin closes stop and remove "
          "--data-dir, which must be new or empty.");
ABSL_FLAG(bool, all_devices, false, "With --private, start the CPUs although there is a GPU.");
ABSL_FLAG(string, log_format, "text", "text or json.");
ABSL_FLAG(string, log_level, "", "info, warning or error. Default: info; warning with --private.");

ABSL_FLAG(string, store, "",
          "postgresql://USER@HOST/DATABASE, for servers that share it and --data-dir. Default: "
          "$ORRERY_STORE, or else SQLite. Keep a password in PGPASSWORD or PGPASSFILE.");
ABSL_FLAG(string, store_file, "", "A file that holds that URL, with any password.");
ABSL_FLAG(string, server_name, "", "What the others call this server. Default: the host's name.");
ABSL_FLAG(absl::Duration, lease, Default().jobs.lease,
          "How long after its last sign of life the others take this server's jobs.");

ABSL_FLAG(string, tls_cert, "", "The server's certificate chain, in PEM. Turns TLS on.");
ABSL_FLAG(string, tls_key, "", "Its private key, in PEM.");
ABSL_FLAG(string, tls_client_ca, "",
          "Require client certificates signed by these authorities. The common name is the user.");
ABSL_FLAG(string, users_file, "",
          "The file of users, hashed tokens and quotas. Without --tls-client-ca, every call then "
          "needs a token.");
ABSL_FLAG(bool, allow_unauthenticated, false, "Listen beyond loopback with no authentication.");
ABSL_FLAG(bool, allow_plaintext_tokens, false, "Take tokens from beyond loopback without TLS.");
ABSL_FLAG(bool, allow_public_metrics, false,
          "Serve /metrics, which has no authentication, beyond loopback.");
ABSL_FLAG(bool, admin, false, "With add-token, make the user an administrator.");

ABSL_FLAG(int64_t, max_queued_jobs, Default().default_quota.max_queued_jobs, "Unfinished jobs.");
ABSL_FLAG(Bytes, max_stored_bytes, Bytes{Default().default_quota.max_stored_bytes},
          "Stored inputs and frames.");
ABSL_FLAG(int64_t, max_devices, Default().default_quota.max_devices, "Devices in use at once.");
ABSL_FLAG(int64_t, max_streams, Default().default_quota.max_streams, "Open job and frame streams.");
ABSL_FLAG(int64_t, max_uploads, Default().limits.max_uploads, "Uploads at once.");

ABSL_FLAG(int64_t, max_bodies, Default().limits.max_bodies, "Bodies in a job.");
ABSL_FLAG(int64_t, max_systems, Default().limits.max_systems, "Systems in an ensemble.");
ABSL_FLAG(int64_t, max_steps, Default().limits.max_steps, "Steps in a job that gives its step.");
ABSL_FLAG(int64_t, max_frames, Default().limits.max_frames, "Frames that a request may ask for.");
ABSL_FLAG(Bytes, max_output_bytes, Bytes{Default().jobs.max_output_bytes}, "The frames of a job.");
ABSL_FLAG(Bytes, max_text_bytes, Bytes{Default().limits.max_text_bytes},
          "A name, group, request id, or a label's key or value.");
ABSL_FLAG(int64_t, max_labels, Default().limits.max_labels, "Labels on a job.");
ABSL_FLAG(Bytes, min_free_disk_bytes, Bytes{Default().jobs.min_free_disk_bytes},
          "With less free disk, submits are refused and jobs wait.");
ABSL_FLAG(absl::Duration, expire_after, Default().jobs.expire_after,
          "Remove jobs this long after they end; inf keeps them.");

ABSL_FLAG(absl::Duration, time_slice, Default().jobs.scheduler.time_slice,
          "How long a job keeps a device before it gives way.");
ABSL_FLAG(absl::Duration, eviction_slice, Default().jobs.scheduler.eviction_slice,
          "The same for jobs that do not fit on a device together.");
ABSL_FLAG(absl::Duration, ageing, Default().jobs.scheduler.ageing,
          "The wait that is worth one point of priority.");
ABSL_FLAG(absl::Duration, usage_half_life, Default().jobs.scheduler.usage_half_life,
          "How fast fair share forgets a user's device time.");
ABSL_FLAG(int, max_loaded_jobs, Default().jobs.scheduler.max_loaded_jobs,
          "Jobs of one user that take turns on a device.");
ABSL_FLAG(int, max_jobs_together, Default().jobs.scheduler.max_jobs_together,
          "Small jobs of one user that run on a device at once. 0 is 320 on a GPU and 1 on a CPU.");

ABSL_FLAG(absl::Duration, checkpoint_interval, Default().jobs.checkpoint_interval,
          "Running time between a job's checkpoints.");
ABSL_FLAG(int, max_retries, Default().jobs.max_retries,
          "Restarts of a job whose worker failed, before the job fails.");
ABSL_FLAG(absl::Duration, hang_timeout, Default().jobs.pool.hang_timeout,
          "A worker with no progress for this long is replaced.");
ABSL_FLAG(absl::Duration, start_timeout, Default().jobs.pool.start_timeout,
          "The same for a probe or a self-test.");
ABSL_FLAG(Bytes, max_leak_bytes, Bytes{Default().jobs.pool.max_leak_bytes},
          "A worker that has leaked this much is replaced at a checkpoint.");
ABSL_FLAG(int, quarantine_failures, Default().jobs.pool.quarantine_failures,
          "Failures in a row that quarantine a device.");
ABSL_FLAG(absl::Duration, reprobe_interval, Default().jobs.pool.reprobe_interval,
          "The longest time from a quarantine to the next self-test.");
ABSL_FLAG(absl::Duration, shutdown_timeout, Default().jobs.shutdown_timeout,
          "How long SIGTERM waits for checkpoints.");

namespace orrery::server {
namespace {

using absl::GetFlag;

int64_t Plain(Bytes bytes) { return bytes.value; }
auto Plain(auto value) { return value; }

// Reads flags that have a lower bound, and keeps the first error.
class BoundedFlags {
 public:
  template <typename T>
  auto Positive(const absl::Flag<T>& flag) {
    const auto value = Plain(GetFlag(flag));
    if (value <= decltype(value){}) Refuse(flag, "must be greater than 0");
    return value;
  }
  template <typename T>
  auto NotNegative(const absl::Flag<T>& flag) {
    const auto value = Plain(GetFlag(flag));
    if (value < decltype(value){}) Refuse(flag, "must not be negative");
    return value;
  }
  absl::Duration Finite(const absl::Flag<absl::Duration>& flag) {
    if (GetFlag(flag) == absl::InfiniteDuration()) Refuse(flag, "must be finite");
    return Positive(flag);
  }
  const absl::Status& status() const { return status_; }

 private:
  template <typename T>
  void Refuse(const absl::Flag<T>& flag, const char* why) {
    const absl::string_view name = absl::GetFlagReflectionHandle(flag).Name();
    status_.Update(absl::InvalidArgumentError(
        absl::StrCat("--", absl::StrReplaceAll(name, {{"_", "-"}}), " ", why)));
  }

  absl::Status status_;
};

// Empty if the environment names no home.
std::filesystem::path DefaultDataDir() {
  const char* data_home = std::getenv("XDG_DATA_HOME");
  if (data_home != nullptr && data_home[0] == '/')
    return std::filesystem::path(data_home) / "orrery";
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') return {};
  return std::filesystem::path(home) / ".local/share/orrery";
}

absl::Status ReadLogFlags(Settings& settings) {
  const string format = GetFlag(FLAGS_log_format);
  if (format != "text" && format != "json") {
    return absl::InvalidArgumentError("--log-format must be text or json");
  }
  if (format == "json") settings.log_format = LogFormat::kJson;
  const string level = GetFlag(FLAGS_log_level);
  if (level == "warning" || (level.empty() && settings.is_private)) {
    settings.log_level = LogLevel::kWarning;
  } else if (level == "error") {
    settings.log_level = LogLevel::kError;
  } else if (!level.empty() && level != "info") {
    return absl::InvalidArgumentError("--log-level must be info, warning or error");
  }
  return absl::OkStatus();
}

void ReadJobFlags(BoundedFlags& flags, jobs::Options& jobs) {
  jobs.max_output_bytes = flags.Positive(FLAGS_max_output_bytes);
  jobs.min_free_disk_bytes = flags.NotNegative(FLAGS_min_free_disk_bytes);
  jobs.expire_after = flags.Positive(FLAGS_expire_after);
  jobs.checkpoint_interval = flags.Positive(FLAGS_checkpoint_interval);
  jobs.max_retries = flags.NotNegative(FLAGS_max_retries);
  jobs.shutdown_timeout = flags.NotNegative(FLAGS_shutdown_timeout);
  jobs.scheduler.time_slice = flags.Finite(FLAGS_time_slice);
  jobs.scheduler.eviction_slice = flags.NotNegative(FLAGS_eviction_slice);
  jobs.scheduler.ageing = flags.Finite(FLAGS_ageing);
  jobs.scheduler.usage_half_life = flags.Finite(FLAGS_usage_half_life);
  jobs.scheduler.max_loaded_jobs = flags.Positive(FLAGS_max_loaded_jobs);
  jobs.scheduler.max_jobs_together = flags.NotNegative(FLAGS_max_jobs_together);
  jobs.pool.devices = GetFlag(FLAGS_devices);
  jobs.pool.prefer_gpus = GetFlag(FLAGS_private) && !GetFlag(FLAGS_all_devices);
  jobs.pool.hang_timeout = flags.Positive(FLAGS_hang_timeout);
  jobs.pool.start_timeout = flags.Positive(FLAGS_start_timeout);
  jobs.pool.max_leak_bytes = flags.Positive(FLAGS_max_leak_bytes);
  jobs.pool.quarantine_failures = flags.Positive(FLAGS_quarantine_failures);
  jobs.pool.reprobe_interval = flags.Positive(FLAGS_reprobe_interval);
}

// Empty for SQLite.
absl::StatusOr<string> StoreUrl(bool is_private) {
  string url = GetFlag(FLAGS_store);
  if (const string path = GetFlag(FLAGS_store_file); !path.empty()) {
    if (!url.empty()) return absl::InvalidArgumentError("give --store or --store-file, not both");
    // The next error would repeat it, with any password.
    if (path.find("://") != string::npos) {
      return absl::InvalidArgumentError("--store-file takes a file's path; give a URL to --store");
    }
    const absl::StatusOr<string> text = ReadFile(path);
    if (!text.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("--store-file: ", text.status().message()));
    }
    url = string(absl::StripAsciiWhitespace(*text));
    if (url.empty()) return absl::InvalidArgumentError("--store-file: " + path + " is empty");
  }
  if (is_private && !url.empty()) return absl::InvalidArgumentError("--private takes no --store");
  const char* inherited = std::getenv("ORRERY_STORE");
  if (url.empty() && !is_private && inherited != nullptr) {
    url = string(absl::StripAsciiWhitespace(inherited));
  }
  if (!url.empty()) RETURN_IF_ERROR(jobs::postgres::Address::Parse(url).status());
  return url;
}

absl::Status ReadStoreFlags(Settings& settings) {
  jobs::Options& jobs = settings.jobs;
  ASSIGN_OR_RETURN(jobs.store, StoreUrl(settings.is_private));
  jobs.lease = GetFlag(FLAGS_lease);
  if (jobs.lease < absl::Seconds(0.5) || jobs.lease > absl::Hours(1)) {
    return absl::InvalidArgumentError("--lease must be from 0.5s to 1h");
  }
  if (jobs.store.empty()) {
    if (jobs.pool.devices != "none") return absl::OkStatus();
    return absl::InvalidArgumentError("--devices none needs a --store that other servers share");
  }
  jobs.scheduler.shared = true;
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  string& name = jobs.pool.server_name = GetFlag(FLAGS_server_name);
  if (name.empty()) name = host.data();
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (name.empty() || name.size() > 200 || !std::ranges::all_of(name, plain)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--server-name: ", Quoted(name),
                     " is not up to 200 letters, digits, dots, dashes and underscores"));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<FlagGroup> FlagGroups() {
  return {
      {"Serving",
       {"listen", "metrics-listen", "data-dir", "devices", "address-file", "private", "all-devices",
        "log-format", "log-level"}},
      {"Many servers", {"store", "store-file", "server-name", "lease"}},
      {"Access",
       {"tls-cert", "tls-key", "tls-client-ca", "users-file", "allow-unauthenticated",
        "allow-plaintext-tokens", "allow-public-metrics", "admin"}},
      {"Quotas for each user (0 is no bound)",
       {"max-queued-jobs", "max-stored-bytes", "max-devices", "max-streams", "max-uploads"}},
      {"Limits",
       {"max-bodies", "max-systems", "max-steps", "max-frames", "max-output-bytes",
        "max-text-bytes", "max-labels", "min-free-disk-bytes", "expire-after"}},
      {"Scheduling",
       {"time-slice", "eviction-slice", "ageing", "usage-half-life", "max-loaded-jobs",
        "max-jobs-together"}},
      {"Faults",
       {"checkpoint-interval", "max-retries", "hang-timeout", "start-timeout", "max-leak-bytes",
        "quarantine-failures", "reprobe-interval", "shutdown-timeout"}},
  };
}

absl::StatusOr<Settings> ReadSettings() {
  BoundedFlags flags;
  Settings settings = {
      .listen = GetFlag(FLAGS_listen),
      .metrics_listen = GetFlag(FLAGS_metrics_listen),
      .address_file = GetFlag(FLAGS_address_file),
      .is_private = GetFlag(FLAGS_private),
      .security = {.tls_certificate = GetFlag(FLAGS_tls_cert),
                   .tls_key = GetFlag(FLAGS_tls_key),
                   .tls_client_ca = GetFlag(FLAGS_tls_client_ca),
                   .users_file = GetFlag(FLAGS_users_file),
                   .allow_unauthenticated = GetFlag(FLAGS_allow_unauthenticated),
                   .allow_plaintext_tokens = GetFlag(FLAGS_allow_plaintext_tokens),
                   .allow_public_metrics = GetFlag(FLAGS_allow_public_metrics)},
      .default_quota = {.max_queued_jobs = flags.NotNegative(FLAGS_max_queued_jobs),
                        .max_stored_bytes = flags.NotNegative(FLAGS_max_stored_bytes),
                        .max_devices = flags.NotNegative(FLAGS_max_devices),
                        .max_streams = flags.NotNegative(FLAGS_max_streams)},
      .limits = {.max_bodies = flags.Positive(FLAGS_max_bodies),
                 .max_systems = flags.Positive(FLAGS_max_systems),
                 .max_steps = flags.Positive(FLAGS_max_steps),
                 .max_frames = flags.Positive(FLAGS_max_frames),
                 .max_text_bytes = flags.Positive(FLAGS_max_text_bytes),
                 .max_labels = flags.NotNegative(FLAGS_max_labels),
                 .max_uploads = flags.NotNegative(FLAGS_max_uploads)},
      .admin = GetFlag(FLAGS_admin)};
  ReadJobFlags(flags, settings.jobs);
  RETURN_IF_ERROR(flags.status());
  RETURN_IF_ERROR(ReadLogFlags(settings));
  RETURN_IF_ERROR(ReadStoreFlags(settings));
  settings.jobs.data_dir = GetFlag(FLAGS_data_dir);
  // A private server removes its folder, so it never takes the default one.
  settings.default_data_dir = settings.jobs.data_dir.empty() && !settings.is_private;
  if (settings.default_data_dir) settings.jobs.data_dir = DefaultDataDir();
  return settings;
}

}  // namespace orrery::server
