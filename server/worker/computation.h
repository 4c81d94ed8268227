// One way of moving a job's bodies through a leg.
#ifndef ORRERY_SERVER_WORKER_COMPUTATION_H_
#define ORRERY_SERVER_WORKER_COMPUTATION_H_

#include <memory>

#include "server/physics/convoy.h"
#include "server/physics/throttle.h"
#include "server/worker/exchange.h"
#include "server/worker/recorder.h"
#include "server/worker/tunings.h"

namespace orrery::worker {

// For the job's thread. Time always runs forwards here: for a job that runs backwards, times and
// velocities have the other sign. Once Begin is under way, a pause of the throttle may call
// Checkpoint, CheckFinite and progress.
class Computation {
 public:
  // All of it outlives the computation.
  struct Setting {
    const protocol::Start& start;
    opencl::Device& device;
    const Tunings& tunings;
    physics::Convoy& convoy;
    physics::Throttle& throttle;
    std::shared_ptr<const Identities> identities;
    Exchange* exchange;  // Null for a job on one device.
  };

  struct Progress {
    int64_t steps = 0;        // Of this leg.
    int64_t total_steps = 0;  // Likewise; 0 if unknown.
    double time = 0;
    // The job's work, in any one unit: in earlier legs, done in this one, and in all of this one.
    double earlier = 0;
    double done = 0;
    double all = 1;
    std::vector<double> shares;  // Of a team.
  };

  virtual ~Computation() = default;

  // Takes up the bodies and any checkpoint. Returns the job's plan: the start's, or a new one.
  virtual absl::StatusOr<protocol::Plan> Begin(const physics::Motion& motion) = 0;

  // Advances to the end of one of the leg's parts, and fills in the snapshot and its diagnostics.
  virtual absl::Status Observe(int64_t part, Snapshot& snapshot) = 0;

  // Whether a checkpoint now would differ from the latest one.
  virtual bool HasMoved() const = 0;
  virtual absl::Status Checkpoint(Snapshot& snapshot) = 0;

  virtual absl::Status CheckFinite() { return absl::OkStatus(); }
  virtual Progress progress() const = 0;
};

// Leapfrog and its compositions, on any force solver; also one evaluation of the forces.
std::unique_ptr<Computation> MakeSteppedComputation(const Computation::Setting& setting);

// The integrators that choose their own steps. Its bodies are those of the leg's start.
std::unique_ptr<Computation> MakeAdaptiveComputation(const Computation::Setting& setting);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_COMPUTATION_H_
