// Every metric of the server. docs/metrics.md lists their names.
#ifndef ORRERY_SERVER_METRICS_METRICS_H_
#define ORRERY_SERVER_METRICS_METRICS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "orrery/v1/device.pb.h"
#include "orrery/v1/job.pb.h"

namespace orrery::metrics {

// Why a worker was replaced.
enum class RestartCause {
  kCrash,     // It died.
  kHang,      // It made no progress.
  kFault,     // It reported a failed device, or sent garbage.
  kSelfTest,  // It never became ready.
  kLeak,      // Its memory kept growing.
};

// What a device has done since it was last reported.
struct DeviceWork {
  double busy_seconds = 0;
  double interactions = 0;
  int64_t steps = 0;
  int64_t buffer_allocations = 0;
  int64_t buffer_reuses = 0;
};

// Owns the registry, in which every series starts at zero. Thread-safe; no call blocks on I/O
// except Serve. Devices are named by Device.id, and calls for one that SetDevice has not seen do
// nothing.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Serves /metrics on host:port until destruction, and returns the port. Call it at most once.
  absl::StatusOr<int> Serve(const std::string& address);

  // How many stored jobs are in a state.
  void SetJobs(v1::JobState state, int64_t count);
  void JobSubmitted();
  // At a job's first start.
  void JobStarted(absl::Duration queue_wait);
  // On reaching a final state. Reads the state, the task, run_seconds and the errors.
  void JobEnded(const v1::Job& job);
  void JobRetried();
  // A job gave way to another: held in place, or evicted.
  void JobPreempted(bool evicted);
  void FramesStored(int64_t frames, int64_t bytes);
  void CheckpointStored(int64_t bytes);
  // How long the longest-waiting queued job has waited, and how long the running job that has
  // gone longest without progress has done so.
  void SetLongestWait(absl::Duration wait);
  void SetLongestStall(absl::Duration stall);

  // With a shared store: a try to take a job from it; and a lease that ran out, with its jobs.
  void JobClaimed(bool won);
  void ServerLost(int64_t jobs);

  // Adds a device or updates it: state, memory, speeds and the worker's pid, from which its
  // resident memory is read at each scrape.
  void SetDevice(const v1::Device& device);
  void AddDeviceWork(const std::string& device_id, const DeviceWork& work);
  // protocol::Status.unaccounted_bytes.
  void SetWorkerUnaccountedBytes(const std::string& device_id, int64_t bytes);
  void WorkerRestarted(const std::string& device_id, RestartCause cause);

  // The folder whose file system's free space is read at each scrape.
  void WatchDisk(const std::string& path);
  void SetHealthy(bool healthy);

  // Call AddRpc for each method before serving.
  void AddRpc(const std::string& method);
  void RpcEnded(const std::string& method, absl::StatusCode code, absl::Duration latency);
  void AddOpenStreams(int change);
  void BytesStreamed(int64_t bytes);
  void BytesUploaded(int64_t bytes);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace orrery::metrics

#endif  // ORRERY_SERVER_METRICS_METRICS_H_
