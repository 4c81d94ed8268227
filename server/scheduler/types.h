// What the scheduler is told, and what it answers.
#ifndef ORRERY_SERVER_SCHEDULER_TYPES_H_
#define ORRERY_SERVER_SCHEDULER_TYPES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "orrery/v1/device.pb.h"
#include "orrery/v1/job.pb.h"
#include "server/protocol/footprint.h"

namespace orrery::scheduler {

struct Options {
  // A job keeps its devices at least this long.
  absl::Duration time_slice = absl::Seconds(1);
  // A device unloads runnable jobs to make room, which costs checkpoints, at most this often.
  absl::Duration eviction_slice = absl::Minutes(2);
  // A waiting job gains one point of priority in this time.
  absl::Duration ageing = absl::Seconds(30);
  // A user's past device-seconds count half after this time.
  absl::Duration usage_half_life = absl::Minutes(10);
  // How many jobs of one user take turns on a device. A new job, or one of higher priority,
  // may still join them.
  int max_loaded_jobs = 8;
  // How many small jobs of one user run on a device at once; 0 is 320 on a GPU and 1 on a CPU.
  int max_jobs_together = 0;
  // How many devices a user may hold at once; 0, or no function, is no limit. It is asked anew at
  // each decision.
  std::function<int(const std::string& user)> device_quota;
  // Other servers take jobs from the same queue.
  bool shared = false;
};

// What a job needs of the pool.
struct Demand {
  protocol::Footprint footprint;
  v1::Precision precision = v1::PRECISION_MIXED;
  v1::DeviceKind kind = v1::DEVICE_KIND_UNSPECIFIED;
  int device_count = 1;
  // The work of one force evaluation, which is what an eviction can lose.
  double interactions = 0;
  bool prefers_cpu = false;  // If it asks for no kind.
  bool small = false;        // It may run together with others. Only for a job on one device.
};

// `spec` has its defaults filled in.
Demand DemandOf(const v1::JobSpec& spec, int64_t body_count);

struct Job {
  std::string id;
  std::string user;
  int priority = 0;
  Demand demand;
  // Device.name of the device that led it when it first ran; empty before that. The scheduler
  // fills it in at the first start, so only a job from an earlier life of the server needs it.
  std::string device_type;
  // Device.id of devices that it gets only while no others of its kind would do, of any type.
  std::vector<std::string> avoided_devices;
  // When it began to wait, if that was before it is added.
  absl::Time since = absl::InfiniteFuture();
};

// Another server that takes jobs from the same queue.
struct Peer {
  std::vector<v1::Device> devices;
  bool stopped = false;  // It starts no job for now.
};

struct Action {
  enum Kind {
    // Load the job on `devices` and run it.
    kStart,
    // Run a held job again on the devices where it is loaded.
    kResume,
    // Stop a running job and keep its buffers; then call Scheduler::Held.
    kHold,
    // Checkpoint a job, running or held, and unload it; then call Scheduler::Unloaded. Calls of
    // Held on the way are harmless.
    kEvict,
  };
  Kind kind;
  std::string job_id;
  std::vector<std::string> devices;  // Device.id; the leader first, the others by speed.
};

struct Decision {
  std::vector<Action> actions;
  // Decide again at this time, even if nothing has happened.
  absl::Time next = absl::InfiniteFuture();
};

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_TYPES_H_
