#include "server/physics/round_planner.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {
namespace {

// A job that joins or leaves waits for a round or two.
constexpr double kRoundShareOfBatch = 0.25;
// In a packed round others take its place meanwhile, and each passenger costs two launches.
constexpr double kPackedShareOfBatch = 0.6;
constexpr double kMostEvaluations = 1024;
// Spread in company, rounds are shorter still: a job that loads or ends waits behind each launch.
constexpr double kMostSharedLaunches = 96;

}  // namespace

RoundPlanner::Round RoundPlanner::Plan(RoundShape waiting, double budget) {
  packed_ = waiting.CanBePacked(info_) &&
            (tested_ ? tested_ == Kind::kPacked : Fills(waiting) && seconds_to_spread_ <= 0);
  const int systems = packed_ ? PackedSystems(waiting) : waiting.systems;
  const double work = systems * std::pow(waiting.most_bodies, 2) * slowdown_;
  const double share = packed_ ? kPackedShareOfBatch : kRoundShareOfBatch;
  const double most = packed_ || systems == 1 ? kMostEvaluations : kMostSharedLaunches;
  return {packed_ ? Kind::kPacked : UnpackedKind(waiting), systems,
          static_cast<int>(std::clamp(share * budget / work, 1.0, most))};
}

void RoundPlanner::Waited(double seconds) {
  constexpr double kLongWait = 0.04;
  slowdown_ = std::clamp(slowdown_ * std::max(seconds / kLongWait, 0.9), 1.0, kMostEvaluations);
  // A packed round keeps the pace of its slowest system. Spread, that one has the whole device.
  constexpr double kMostPackedSlowdown = 2;
  constexpr double kSpreadForEachSlowSecond = 20;
  const bool held_up = packed_ && slowdown_ > kMostPackedSlowdown && seconds > kLongWait;
  seconds_to_spread_ = held_up ? kSpreadForEachSlowSecond * seconds : seconds_to_spread_ - seconds;
}

RoundPlanner::Kind RoundPlanner::UnpackedKind(const RoundShape& shape) const {
  return shape.CanBePacked(info_) && tested_ != Kind::kGeneral ? Kind::kSpread : Kind::kGeneral;
}

// A packed system keeps to one compute unit, and one of few bodies leaves much of that idle.
bool RoundPlanner::Fills(const RoundShape& shape) const {
  constexpr double kLeastSystemsAUnit = 0.55;
  constexpr double kLeastBodiesAUnit = 400;
  const double each = static_cast<double>(shape.systems) / info_.compute_units;
  return each >= kLeastSystemsAUnit && each * shape.most_bodies >= kLeastBodiesAUnit;
}

// As many for each compute unit, and no more than it holds at once. A few units are left for the
// jobs that load and make frames.
int RoundPlanner::PackedSystems(RoundShape waiting) const {
  constexpr int kMostBodiesAUnit = 2048;
  const int units = info_.compute_units - info_.compute_units / 32;
  RoundShape even = waiting;
  even.systems = units * std::min(waiting.systems / units, kMostBodiesAUnit / waiting.most_bodies);
  return Fills(even) ? even.systems : waiting.systems;
}

}  // namespace orrery::physics
