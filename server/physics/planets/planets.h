// Radau and the Wisdom-Holman map: for one small system with any number of test particles, or for
// many systems at once. Both compute in float64, and give the same bits on every device.
#ifndef ORRERY_SERVER_PHYSICS_PLANETS_PLANETS_H_
#define ORRERY_SERVER_PHYSICS_PLANETS_PLANETS_H_

#include <limits>
#include <memory>

#include "server/physics/adaptive.h"

namespace orrery::physics {

// One work-item moves all of a system's massive bodies.
inline constexpr int kMostMassiveBodies = 1024;

// In the job's units. The arrays must outlive the integrator.
struct PlanetOptions {
  enum Collisions { kNone, kMerge, kHalt };

  Span span;
  bool mapping = false;
  bool handed_over = false;  // An earlier leg has left the map.
  double step = 0;           // Of the map; 0 to choose one.
  double step_accuracy = 1e-9;
  double light_speed = 0;  // 0 for Newton's law.
  Collisions collisions = kNone;
  double encounter_distance = 0;
  double escape_distance = 0;
  std::span<const double> radius;     // With collisions.
  std::span<const int32_t> absorbed;  // May be empty.

  // For an ensemble.
  std::span<const int64_t> system;
  bool megno = false;
  int64_t max_steps = std::numeric_limits<int64_t>::max();
  int64_t slot_bytes = 256 << 20;  // The room for systems that are under way.
  // These change no bit, and by default suit the device.
  std::optional<bool> in_registers;
  std::optional<int> systems_a_unit;  // Under way on each compute unit.

  bool has_events() const {
    return collisions != kNone || encounter_distance > 0 || escape_distance > 0;
  }
};

// `state` holds `bodies`.
absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeLoneSystem(State& state, BodiesView bodies,
                                                                   const PlanetOptions& options);

// It is observed only at the start and the end.
absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeEnsemble(State& state, BodiesView bodies,
                                                                 const PlanetOptions& options);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PLANETS_PLANETS_H_
