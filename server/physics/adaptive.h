// What an integrator that chooses its own steps must offer.
#ifndef ORRERY_SERVER_PHYSICS_ADAPTIVE_H_
#define ORRERY_SERVER_PHYSICS_ADAPTIVE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/physics/state.h"

namespace orrery::physics {

// Event of kernels/planets/rules.cl, member for member.
struct Event {
  enum Kind : int64_t { kCollision = 1, kMerger, kEncounter, kEscape };

  Kind kind;
  double time;
  int32_t body;
  int32_t other;
  double distance;
  double speed;
};

// Outcome of kernels/planets/ensemble.cl, member for member.
struct Outcome {
  enum Kind : int32_t { kSurvived = 1, kCollision, kEncounter, kEscape, kStepLimit, kStalled };

  Kind kind;
  int32_t body;
  int32_t other;
  int32_t mergers;
  int64_t steps;
  double time;
  double energy_error;
  double megno;
  double handover_time;  // NaN if there was none.
};

// What goes with the bodies of a frame. Counts are from the leg's start.
struct Sighting {
  int64_t steps = 0;
  double merger_energy = 0;
  std::optional<double> handover_time;
  std::optional<Event> halt;  // The bodies are then at its time.
  std::vector<Event> events;  // Since the previous frame, in order of time.
  int64_t event_count = 0;
  int64_t events_dropped = 0;
  std::vector<Outcome> outcomes;
  // Empty unless bodies can collide.
  std::vector<double> mass;
  std::vector<double> radius;
  std::vector<int32_t> absorbed;
};

// Integrates a State over one leg, from `start` to `end`, for one thread. It is made from a State
// that holds the bodies at `start`, keeps a state of its own, and pauses in the State's throttle.
// Errors are as Simulation's. Neither looking, pausing nor restoring changes a bit.
class AdaptiveIntegrator {
 public:
  virtual ~AdaptiveIntegrator() = default;

  // Leaves the State's masses, positions, velocities and field (without external potentials) as
  // they are at `time`. `previous` is the time of the frame before, even if another start made it.
  // Times never go back, and `start` gives the very bodies that it was made from.
  virtual absl::StatusOr<Sighting> Observe(double previous, double time) = 0;

  // Its own state, in a versioned form that any type of device can restore. Also valid in a pause.
  virtual absl::StatusOr<std::string> Save() = 0;
  // Replaces the state of a new integrator for the same leg. DATA_LOSS if it does not fit.
  virtual absl::Status Restore(const std::string& saved) = 0;

  struct Position {
    double time;
    int64_t steps;

    bool operator==(const Position&) const = default;
  };
  // How far it has come. It waits for nothing, and changes whenever Save's result would.
  virtual Position position() const = 0;

  // The step that it keeps to, or its longest; 0 if it has none.
  virtual double time_step() const { return 0; }
};

struct Span {
  double start;
  double end;
};

// Save and Restore, for a state that is these regions of the device and `header` on the host.
absl::StatusOr<std::string> SaveRegions(opencl::Device& device, uint64_t version,
                                        std::vector<opencl::Region> regions,
                                        std::span<const std::byte> header = {});
// Returns the header, which may have any length.
absl::StatusOr<std::string> RestoreRegions(opencl::Device& device, uint64_t version,
                                           std::vector<opencl::Region> regions,
                                           const std::string& saved);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_ADAPTIVE_H_
