// What the server and its workers both know of the choice of a solver.
#ifndef ORRERY_SERVER_PROTOCOL_SOLVER_RULES_H_
#define ORRERY_SERVER_PROTOCOL_SOLVER_RULES_H_

#include <algorithm>
#include <cstdint>

#include "orrery/v1/job.pb.h"
#include "proto/defaults.h"

namespace orrery::protocol {

// Of a job that may run beside others on one device.
inline constexpr int kMostRiderBodies = 2048;

inline constexpr double kCoarsestAccuracy = 0.1;
inline constexpr double kFinestMixedAccuracy = 1e-5;
inline constexpr double kFinestAccuracy = 1e-10;

// Radau and wh give one system's massive bodies to one work-item.
inline constexpr int64_t kMostPlanets = 1024;

inline bool PrefersCpu(const v1::JobSpec& spec, int64_t body_count) {
  return IsPlanetary(spec.physics()) && !spec.has_ensemble() && body_count <= kMostPlanets;
}

inline double AccuracyOf(const v1::Physics& physics) {
  return physics.has_accuracy() ? physics.accuracy() : 2e-3;
}

// Whether the tree may be chosen, as far as can be told without the bodies or the device.
inline bool MayUseTree(const v1::Physics& physics, int64_t body_count) {
  if (physics.force_method() == v1::FORCE_METHOD_TREE) return true;
  if (physics.force_method() == v1::FORCE_METHOD_DIRECT || IsAdaptive(physics)) return false;
  if (physics.has_accuracy()) return body_count > 4096 && physics.accuracy() >= kFinestAccuracy;
  return body_count > 65536 && physics.precision() != v1::PRECISION_DOUBLE;
}

// Whether a job leaves most of a GPU idle, and can share its launches with others like it.
inline bool IsSmall(const v1::JobSpec& spec, int64_t body_count) {
  return body_count > 128 && body_count <= kMostRiderBodies && spec.task() != v1::TASK_FORCES &&
         !spec.has_ensemble() && !IsAdaptive(spec.physics()) &&
         spec.physics().time_steps() != v1::TIME_STEPS_INDIVIDUAL &&
         !MayUseTree(spec.physics(), body_count) && spec.scheduling().device_count() <= 1;
}

// A generous guess of an evaluation's length, in direct interactions.
inline double LikelyWork(const v1::Physics& physics, int64_t body_count) {
  if (IsPlanetary(physics)) return 1e3 * static_cast<double>(body_count);
  const bool tree = MayUseTree(physics, body_count) &&
                    (physics.force_method() == v1::FORCE_METHOD_TREE || physics.has_accuracy() ||
                     physics.softening() > 0 || !physics.type_softenings().empty());
  const auto count = static_cast<double>(body_count);
  return count * (tree ? std::min(count, 1e5) : count);
}

}  // namespace orrery::protocol

#endif  // ORRERY_SERVER_PROTOCOL_SOLVER_RULES_H_
