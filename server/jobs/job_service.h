// All that the API can do with jobs and devices, without gRPC.
#ifndef ORRERY_SERVER_JOBS_JOB_SERVICE_H_
#define ORRERY_SERVER_JOBS_JOB_SERVICE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "orrery/v1/orrery.pb.h"
#include "server/jobs/call_counts.h"
#include "server/jobs/data_folder.h"
#include "server/jobs/options.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::metrics {
class Metrics;
}

namespace orrery::jobs {

// Bounds on one user. 0 is no bound.
struct Quota {
  // Jobs that are queued, running or paused.
  int64_t max_queued_jobs = 100'000;
  // Stored inputs and frames, with the room that unfinished jobs will need.
  int64_t max_stored_bytes = 0;
};

// Who asks. Another user's job is NOT_FOUND unless the caller is an administrator.
struct Caller {
  std::string user;
  bool admin = false;
  Quota quota;
};

// A job whose bodies are arriving. It holds one chunk in memory at most. Destroying it before
// Commit leaves nothing behind. One thread at a time; it must not outlive its service.
class Submission {
 public:
  virtual ~Submission() = default;

  // True if the request id is known to have been used before: Commit returns that job, and needs no
  // bodies.
  virtual bool repeated() const = 0;
  // Adds the next bodies, valid and normalised as framelog::Writer wants them.
  virtual absl::Status Append(const v1::Bodies& chunk) = 0;
  // Returns the job once it is durable. INVALID_ARGUMENT if bodies are missing.
  virtual absl::StatusOr<v1::Job> Commit() = 0;
};

// While it lives, its callback is told of a job's changes. Once the destructor has returned, the
// callback is not running and will not run again. It must not outlive its service.
class Subscription {
 public:
  virtual ~Subscription() = default;
};

// Some of a job's published frames. Read each with framelog::Reader(job_dir, frame.bodies()).
struct FramePage {
  std::vector<protocol::StoredFrame> frames;
  std::filesystem::path job_dir;
  int64_t body_count = 0;
  // All the frames that the job has now.
  int64_t frame_count = 0;
  // The job is in a final state, so no frame will follow those.
  bool final = false;
};

struct Health {
  // The store takes writes, and a device works or is held only by an operator.
  bool serving = false;
  // Why not.
  std::string reason;
  // Every device has passed or failed its first self-test.
  bool devices_tested = false;
};

// Owns the data folder, the queue and the workers. Every method is thread-safe and may block on
// the disk, except where it says otherwise. What a method has changed is durable when it returns.
// Requests are valid field by field, with defaults filled in; the service checks what needs state.
class JobService {
 public:
  // Recovers the folder's jobs and probes the devices. Returns once a device works,
  // and waits only a few seconds for that. `metrics` must outlive the service.
  static absl::StatusOr<std::unique_ptr<JobService>> Create(const Options& options,
                                                            DataFolder folder,
                                                            metrics::Metrics& metrics);
  // Stops the workers at once, without checkpoints.
  virtual ~JobService() = default;

  // A job that can never run or would pass a limit is refused before any body is stored: here, or
  // by Commit if its input is small. For a model, `body_count` is the model's, and Commit follows
  // with no Append.
  virtual absl::StatusOr<std::unique_ptr<Submission>> BeginSubmit(const Caller& caller,
                                                                  const std::string& request_id,
                                                                  const v1::JobSpec& spec,
                                                                  int64_t body_count) = 0;

  virtual absl::StatusOr<v1::Job> Get(const Caller& caller, const std::string& id) = 0;
  // `request.page_size` is from 1 to 1,000. A page is cut short to stay under 3 MiB.
  virtual absl::StatusOr<v1::ListJobsResponse> List(const Caller& caller,
                                                    const v1::ListJobsRequest& request) = 0;
  virtual absl::StatusOr<v1::Job> Cancel(const Caller& caller, const std::string& id) = 0;
  virtual absl::StatusOr<v1::Job> Pause(const Caller& caller, const std::string& id) = 0;
  virtual absl::StatusOr<v1::Job> Resume(const Caller& caller,
                                         const v1::ResumeJobRequest& request) = 0;
  virtual absl::StatusOr<v1::Job> Continue(const Caller& caller,
                                           const v1::ContinueJobRequest& request) = 0;
  virtual absl::Status Delete(const Caller& caller, const v1::DeleteJobRequest& request) = 0;

  // An empty `user` is the caller. A group with no jobs is NOT_FOUND.
  virtual absl::StatusOr<v1::Group> GetGroup(const Caller& caller, const std::string& user,
                                             const std::string& name) = 0;
  virtual absl::StatusOr<v1::Group> CancelGroup(const Caller& caller, const std::string& user,
                                                const std::string& name) = 0;

  // Up to `max_frames` consecutive frames from `first_frame` on, and fewer if they would pass about
  // 256 KiB; none if that frame is not there yet. -1 is the latest frame, -2 the one before; a
  // count back past the start gives frame 0.
  virtual absl::StatusOr<FramePage> ReadFrames(const Caller& caller, const std::string& id,
                                               int64_t first_frame, int64_t max_frames) = 0;

  // Calls `on_change` after any change to the job: state, progress, frames or removal. It runs on
  // a thread of the service, and must only wake somebody: no blocking, no call to the service, no
  // end of a subscription. This never blocks on the disk and checks nothing, so subscribe, then
  // Get.
  virtual std::unique_ptr<Subscription> Subscribe(const std::string& id,
                                                  std::function<void()> on_change) = 0;

  // For the limits on streams and uploads. It never blocks on the disk.
  virtual CallCounts& calls() = 0;

  virtual absl::StatusOr<std::vector<v1::Device>> ListDevices(const Caller& caller) = 0;
  // Administrators only. Both return at once, with the device DRAINING or STARTING. A server's name
  // stands for all its devices, and the first is returned.
  virtual absl::StatusOr<v1::Device> Drain(const Caller& caller, const std::string& id) = 0;
  virtual absl::StatusOr<v1::Device> Undrain(const Caller& caller, const std::string& id) = 0;

  // Never blocks on the disk, so it can be polled.
  virtual Health GetHealth() = 0;

  // Checkpoints and unloads every job, within Options::shutdown_timeout. From
  // its start, changes are refused with UNAVAILABLE; reads go on working. An error means that
  // it is stuck, and that its destructor would never return.
  virtual absl::Status Shutdown() = 0;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_JOB_SERVICE_H_
