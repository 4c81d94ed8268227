#include "server/metrics/metrics.h"

#include <unistd.h>

#include <array>
#include <cmath>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "server/metrics/process.h"

namespace orrery::metrics {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Labels;

constexpr std::array kRestartCauses = {"crash", "hang", "fault", "self_test", "leak"};
constexpr std::array kFinalStates = {v1::JOB_STATE_SUCCEEDED, v1::JOB_STATE_FAILED,
                                     v1::JOB_STATE_CANCELLED};

Histogram::BucketBoundaries JobSeconds() {
  return {0.001, 0.005, 0.025, 0.1, 0.5, 2, 10, 60, 300, 1800, 7200, 28800, 86400};
}
Histogram::BucketBoundaries RpcSeconds() { return {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 15, 120}; }
Histogram::BucketBoundaries Errors() { return {1e-12, 1e-9, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1}; }

std::string Word(const std::string& enum_name, const char* prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(enum_name, prefix));
}
Labels StateLabel(int state) { return {{"state", Word(v1::JobState_Name(state), "JOB_STATE_")}}; }
Labels CodeLabels(const std::string& method, absl::StatusCode code) {
  return {{"method", method}, {"code", absl::StatusCodeToString(code)}};
}

// Calls a function at each scrape, to bring gauges up to date first.
class Scrape : public prometheus::Collectable {
 public:
  explicit Scrape(std::function<std::vector<prometheus::MetricFamily>()> collect)
      : collect_(std::move(collect)) {}
  std::vector<prometheus::MetricFamily> Collect() const override { return collect_(); }

 private:
  std::function<std::vector<prometheus::MetricFamily>()> collect_;
};

}  // namespace

struct Metrics::Series {
  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Gauge>& Gauges(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }
  Counter& OneCounter(const char* name, const char* help) { return Counters(name, help).Add({}); }
  Gauge& OneGauge(const char* name, const char* help) { return Gauges(name, help).Add({}); }

  bool Knows(const std::string& device_id) {
    const absl::MutexLock lock(&mutex);
    return worker_pids.contains(device_id);
  }

  std::vector<prometheus::MetricFamily> Collect() {
    absl::ReleasableMutexLock lock(&mutex);
    const std::map<std::string, int> pids = worker_pids;
    const std::string path = disk_path;
    lock.Release();
    for (const auto& [id, pid] : pids) {
      worker_memory.Add({{"device", id}}).Set(pid > 0 ? ResidentBytes(pid) : 0);
    }
    server_memory.Set(ResidentBytes(getpid()));
    descriptors.Set(OpenDescriptors());
    cpu_seconds.Increment(CpuSeconds() - cpu_seconds.Value());
    std::error_code error;
    if (const auto space = std::filesystem::space(path, error); !error) {
      disk_free.Set(space.available);
      disk_size.Set(space.capacity);
    }
    return registry.Collect();
  }

  prometheus::Registry registry;

  Family<Gauge>& jobs = Gauges("orrery_jobs", "Stored jobs by state.");
  Counter& submitted = OneCounter("orrery_jobs_submitted_total", "Jobs accepted.");
  Family<Counter>& ended = Counters("orrery_jobs_ended_total", "Jobs that reached a final state.");
  Counter& retries = OneCounter("orrery_job_retries_total", "Restarts after a worker failed.");
  Family<Counter>& preemptions =
      Counters("orrery_job_preemptions_total", "Times that a job gave way to another.");
  Histogram& queue_wait =
      Histograms("orrery_job_queue_wait_seconds", "Time from submit to first start.")
          .Add({}, JobSeconds());
  Histogram& run_time =
      Histograms("orrery_job_run_seconds", "Running time of ended jobs.").Add({}, JobSeconds());
  Histogram& energy_error =
      Histograms("orrery_job_energy_error", "Relative energy error of simulations that succeeded.")
          .Add({}, Errors());
  Histogram& force_error =
      Histograms("orrery_job_force_error", "Measured force error of tree jobs that succeeded.")
          .Add({}, Errors());
  Gauge& longest_wait = OneGauge("orrery_longest_wait_seconds", "Longest wait of a queued job.");
  Gauge& longest_stall =
      OneGauge("orrery_longest_stall_seconds", "Longest time a running job has made no progress.");
  Counter& frames = OneCounter("orrery_frames_total", "Frames stored.");
  Counter& frame_bytes = OneCounter("orrery_frame_bytes_total", "Bytes of frames stored.");
  Counter& checkpoints = OneCounter("orrery_checkpoints_total", "Checkpoints stored.");
  Counter& checkpoint_bytes =
      OneCounter("orrery_checkpoint_bytes_total", "Bytes of checkpoints stored.");

  Family<Counter>& claims =
      Counters("orrery_claims_total", "Tries to take a job from a shared store.");
  Counter& servers_lost =
      OneCounter("orrery_servers_lost_total", "Other servers' leases that ran out.");
  Counter& jobs_recovered =
      OneCounter("orrery_jobs_recovered_total", "Jobs that those servers had.");

  Family<Gauge>& device_info = Gauges("orrery_device_info", "A device's index, name and kind.");
  Family<Gauge>& device_state = Gauges("orrery_device_state", "1 for the state a device is in.");
  Family<Gauge>& running_jobs = Gauges("orrery_device_running_jobs", "Jobs that run now.");
  Family<Gauge>& memory = Gauges("orrery_device_memory_bytes", "Memory that jobs can use.");
  Family<Gauge>& memory_used = Gauges("orrery_device_memory_used_bytes", "Memory in buffers.");
  Family<Gauge>& speed =
      Gauges("orrery_device_interactions_per_second", "Speed measured at the self-test.");
  Family<Counter>& busy = Counters("orrery_device_busy_seconds_total", "Time spent running jobs.");
  Family<Counter>& interactions = Counters("orrery_interactions_total", "Pair terms computed.");
  Family<Counter>& steps = Counters("orrery_steps_total", "Time steps taken.");
  Family<Counter>& allocations =
      Counters("orrery_buffer_allocations_total", "Buffers allocated on a device.");
  Family<Counter>& reuses = Counters("orrery_buffer_reuses_total", "Buffers taken from the pool.");
  Family<Counter>& restarts = Counters("orrery_worker_restarts_total", "Workers replaced.");
  Family<Gauge>& worker_memory =
      Gauges("orrery_worker_resident_memory_bytes", "Resident memory of a device's worker.");
  Family<Gauge>& unaccounted = Gauges("orrery_worker_unaccounted_memory_bytes",
                                      "Worker memory that no buffer, job or program explains.");

  Family<Counter>& rpcs = Counters("orrery_rpcs_total", "Calls ended, by method and status code.");
  Family<Histogram>& rpc_time = Histograms("orrery_rpc_seconds", "Duration of calls and streams.");
  Gauge& streams = OneGauge("orrery_open_streams", "Job and frame streams open now.");
  Counter& streamed = OneCounter("orrery_streamed_bytes_total", "Bytes of frames sent.");
  Counter& uploaded = OneCounter("orrery_uploaded_bytes_total", "Bytes of bodies received.");

  Gauge& healthy = OneGauge("orrery_healthy", "1 if the store and a device work.");
  Gauge& disk_free = OneGauge("orrery_disk_free_bytes", "Free space for the data folder.");
  Gauge& disk_size = OneGauge("orrery_disk_size_bytes", "Size of the data folder's file system.");
  Gauge& server_memory =
      OneGauge("orrery_process_resident_memory_bytes", "Resident memory of the serving process.");
  Gauge& descriptors = OneGauge("orrery_process_open_fds", "Descriptors of the serving process.");
  Counter& cpu_seconds =
      OneCounter("orrery_process_cpu_seconds_total", "Processor time of the serving process.");

  absl::Mutex mutex;
  std::map<std::string, int> worker_pids ABSL_GUARDED_BY(mutex);
  std::string disk_path ABSL_GUARDED_BY(mutex);

  // The exposer holds the scrape weakly, and is destroyed first.
  std::shared_ptr<Scrape> scrape = std::make_shared<Scrape>([this] { return Collect(); });
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  for (int state = v1::JOB_STATE_QUEUED; state <= v1::JobState_MAX; ++state) {
    series_->jobs.Add(StateLabel(state));
  }
  for (const v1::JobState state : kFinalStates) series_->ended.Add(StateLabel(state));
  for (const char* how : {"held", "evicted"}) series_->preemptions.Add({{"how", how}});
  for (const char* outcome : {"won", "missed"}) series_->claims.Add({{"outcome", outcome}});
  series_->Gauges("orrery_build_info", "The version.").Add({{"version", ORRERY_VERSION}}).Set(1);
  series_->OneGauge("orrery_process_start_time_seconds", "Start of the server, in Unix time.")
      .SetToCurrentTime();
}

Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Serve(const std::string& address) {
  try {
    series_->exposer = std::make_unique<prometheus::Exposer>(address);
    series_->exposer->RegisterCollectable(series_->scrape);
    return series_->exposer->GetListeningPorts().at(0);
  } catch (const std::exception& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot serve metrics on ", address, ": ", error.what()));
  }
}

void Metrics::SetJobs(v1::JobState state, int64_t count) {
  series_->jobs.Add(StateLabel(state)).Set(count);
}

void Metrics::JobSubmitted() { series_->submitted.Increment(); }

void Metrics::JobStarted(absl::Duration queue_wait) {
  series_->queue_wait.Observe(absl::ToDoubleSeconds(queue_wait));
}

void Metrics::JobEnded(const v1::Job& job) {
  series_->ended.Add(StateLabel(job.state())).Increment();
  series_->run_time.Observe(job.run_seconds());
  if (job.state() == v1::JOB_STATE_SUCCEEDED && job.spec().task() == v1::TASK_SIMULATE &&
      std::isfinite(job.energy_error())) {
    series_->energy_error.Observe(job.energy_error());
  }
  if (job.state() == v1::JOB_STATE_SUCCEEDED && job.has_force_error() &&
      std::isfinite(job.force_error().percentile_99())) {
    series_->force_error.Observe(job.force_error().percentile_99());
  }
}

void Metrics::JobRetried() { series_->retries.Increment(); }

void Metrics::JobPreempted(bool evicted) {
  series_->preemptions.Add({{"how", evicted ? "evicted" : "held"}}).Increment();
}

void Metrics::FramesStored(int64_t frames, int64_t bytes) {
  series_->frames.Increment(frames);
  series_->frame_bytes.Increment(bytes);
}

void Metrics::CheckpointStored(int64_t bytes) {
  series_->checkpoints.Increment();
  series_->checkpoint_bytes.Increment(bytes);
}

void Metrics::SetLongestWait(absl::Duration wait) {
  series_->longest_wait.Set(absl::ToDoubleSeconds(wait));
}

void Metrics::SetLongestStall(absl::Duration stall) {
  series_->longest_stall.Set(absl::ToDoubleSeconds(stall));
}

void Metrics::JobClaimed(bool won) {
  series_->claims.Add({{"outcome", won ? "won" : "missed"}}).Increment();
}

void Metrics::ServerLost(int64_t jobs) {
  series_->servers_lost.Increment();
  series_->jobs_recovered.Increment(jobs);
}

void Metrics::SetDevice(const v1::Device& device) {
  Series& series = *series_;
  const std::string& id = device.id();
  absl::ReleasableMutexLock lock(&series.mutex);
  const bool added = series.worker_pids.insert_or_assign(id, device.worker_pid()).second;
  lock.Release();
  if (added) {
    series.device_info
        .Add({{"device", id},
              {"index", absl::StrCat(device.index())},
              {"name", device.name()},
              {"kind", Word(v1::DeviceKind_Name(device.kind()), "DEVICE_KIND_")}})
        .Set(1);
    for (const char* cause : kRestartCauses)
      series.restarts.Add({{"device", id}, {"cause", cause}});
    series.unaccounted.Add({{"device", id}});
    AddDeviceWork(id, {});
  }
  for (int state = v1::DEVICE_STATE_STARTING; state <= v1::DeviceState_MAX; ++state) {
    series.device_state
        .Add({{"device", id}, {"state", Word(v1::DeviceState_Name(state), "DEVICE_STATE_")}})
        .Set(state == device.state() ? 1 : 0);
  }
  series.running_jobs.Add({{"device", id}}).Set(device.running_jobs());
  series.memory.Add({{"device", id}}).Set(device.memory_bytes());
  series.memory_used.Add({{"device", id}}).Set(device.memory_used_bytes());
  series.speed.Add({{"device", id}, {"precision", "mixed"}})
      .Set(device.mixed_interactions_per_second());
  series.speed.Add({{"device", id}, {"precision", "double"}})
      .Set(device.double_interactions_per_second());
}

void Metrics::AddDeviceWork(const std::string& device_id, const DeviceWork& work) {
  if (!series_->Knows(device_id)) return;
  const Labels device = {{"device", device_id}};
  series_->busy.Add(device).Increment(work.busy_seconds);
  series_->interactions.Add(device).Increment(work.interactions);
  series_->steps.Add(device).Increment(work.steps);
  series_->allocations.Add(device).Increment(work.buffer_allocations);
  series_->reuses.Add(device).Increment(work.buffer_reuses);
}

void Metrics::SetWorkerUnaccountedBytes(const std::string& device_id, int64_t bytes) {
  if (series_->Knows(device_id)) series_->unaccounted.Add({{"device", device_id}}).Set(bytes);
}

void Metrics::WorkerRestarted(const std::string& device_id, RestartCause cause) {
  if (!series_->Knows(device_id)) return;
  series_->restarts.Add({{"device", device_id}, {"cause", kRestartCauses[static_cast<int>(cause)]}})
      .Increment();
}

void Metrics::WatchDisk(const std::string& path) {
  const absl::MutexLock lock(&series_->mutex);
  series_->disk_path = path;
}

void Metrics::SetHealthy(bool healthy) { series_->healthy.Set(healthy ? 1 : 0); }

void Metrics::AddRpc(const std::string& method) {
  using enum absl::StatusCode;
  for (const absl::StatusCode code :
       {kOk, kCancelled, kInvalidArgument, kNotFound, kPermissionDenied, kResourceExhausted,
        kFailedPrecondition, kInternal, kUnavailable, kDataLoss, kUnauthenticated}) {
    series_->rpcs.Add(CodeLabels(method, code));
  }
  series_->rpc_time.Add({{"method", method}}, RpcSeconds());
}

void Metrics::RpcEnded(const std::string& method, absl::StatusCode code, absl::Duration latency) {
  series_->rpcs.Add(CodeLabels(method, code)).Increment();
  series_->rpc_time.Add({{"method", method}}, RpcSeconds()).Observe(absl::ToDoubleSeconds(latency));
}

void Metrics::AddOpenStreams(int change) { series_->streams.Increment(change); }
void Metrics::BytesStreamed(int64_t bytes) { series_->streamed.Increment(bytes); }
void Metrics::BytesUploaded(int64_t bytes) { series_->uploaded.Increment(bytes); }

}  // namespace orrery::metrics
