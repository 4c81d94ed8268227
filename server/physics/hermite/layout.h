// What the host knows of kernels/hermite/: its structs member for member, and its sizes.
#ifndef ORRERY_SERVER_PHYSICS_HERMITE_LAYOUT_H_
#define ORRERY_SERVER_PHYSICS_HERMITE_LAYOUT_H_

#include <array>
#include <cstdint>

namespace orrery::physics::hermite {

inline constexpr int kDeepest = 52;
inline constexpr int kSlotsAbreast = 16;
inline constexpr int kRows = 18;
inline constexpr int kTags = 8;
inline constexpr int kPairBytes = 352;
inline constexpr int kSumBytes = 96;
inline constexpr int kPhaseBytes = 64;
inline constexpr int kSourceValues = 12;
inline constexpr int kWidestTile = 32;
inline constexpr int kMostParts = 32;

struct Setup {
  double length, speed, gravity;
  double tick, eta, softening2;
  double reach;
  double depth;
  double isolation;
  double margin;
  double narrow_work;
  int32_t count, massive, sources, slots, potentials, tasks;
};

struct Block {
  double time = 0;
  int32_t level = 0;
  int32_t count = 0, begin = 0, end = 0;
};

struct Clock {
  Block block;
  int64_t epoch = 0, now = 0;
  int64_t steps = -1;
  double work = 0, effort = 0;
  int32_t rounds = 0, arrived = 0;
  std::array<int32_t, kDeepest + 2> population = {};
};

struct Allowance {
  int64_t epoch;
  double time;
  double work;
  double effort;
  double block_effort;
};

}  // namespace orrery::physics::hermite

#endif  // ORRERY_SERVER_PHYSICS_HERMITE_LAYOUT_H_
