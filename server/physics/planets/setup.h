// What a lone system and an ensemble both hand to their kernels.
#ifndef ORRERY_SERVER_PHYSICS_PLANETS_SETUP_H_
#define ORRERY_SERVER_PHYSICS_PLANETS_SETUP_H_

#include <algorithm>
#include <chrono>

#include "server/physics/planets/planets.h"

namespace orrery::physics {

// Of the stored form of Slot, Particle and what goes with them.
inline constexpr uint64_t kPlanetStateVersion = 1;

// Row and Source of kernels/planets/table.cl.
inline constexpr int kTableRowBytes = 192;
inline constexpr int kTableSourceBytes = 416;

// Rules of kernels/planets/rules.cl, member for member.
struct KernelRules {
  double start;
  double end;
  double gravity;
  double softening2;
  double eta;
  double longest_step;
  double per_light_speed2;
  double encounter_distance;
  double escape_distance;
  int64_t max_steps;
  int64_t potential_count;
  int64_t event_room;
};

KernelRules RulesOf(const State& state, const PlanetOptions& options);

// With the defines of rules.cl and table.cl.
opencl::ProgramKey PlanetProgram(const std::string& file, const State& state,
                                 const PlanetOptions& options);

// Adds those of system.cl, for systems of `least` to `most` members, and returns a Slot's size.
int ShapeSlots(int least, int most, const PlanetOptions& options, opencl::ProgramKey& key);

// The bodies' arrays that State lacks.
struct Extras {
  static absl::StatusOr<Extras> Create(State& state, const PlanetOptions& options,
                                       std::vector<int32_t> members);

  // Empty without collisions.
  std::vector<opencl::Region> ChangingRegions(const State& state) const;
  absl::Status Read(State& state, Sighting& sighting) const;

  bool collisions;
  opencl::Buffer members;   // int32_t
  opencl::Buffer radius;    // double; without collisions, a buffer that is never read.
  opencl::Buffer absorbed;  // int32_t; likewise.
};

// How much work, in any unit, makes a launch of about `seconds`. The Throttle's own measure will
// not do: a launch lasts as long as its slowest work-item, however few are busy.
class Pace {
 public:
  explicit Pace(double first, double seconds = 0.04) : work_(first), seconds_(seconds) {}

  int work() const { return static_cast<int>(work_); }
  void Start() { started_ = Clock::now(); }
  // The launch has ended, after `used` work.
  void Note(double used) {
    const double took = std::chrono::duration<double>(Clock::now() - started_).count();
    if (took < seconds_ && used < work_ / 2) return;
    work_ = std::clamp(used * seconds_ / took, 1.0, std::min(4 * work_, 1e9));
  }

 private:
  using Clock = std::chrono::steady_clock;

  double work_;
  double seconds_;
  Clock::time_point started_;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PLANETS_SETUP_H_
