// The API's defaults, for client and server alike.
#ifndef ORRERY_PROTO_DEFAULTS_H_
#define ORRERY_PROTO_DEFAULTS_H_

#include "orrery/v1/job.pb.h"

namespace orrery {

// Whether the integrator is one for small systems and their test particles: radau or wh.
inline bool IsPlanetary(const v1::Physics& physics) {
  return physics.integrator() == v1::INTEGRATOR_RADAU || physics.integrator() == v1::INTEGRATOR_WH;
}

// Whether the integrator keeps a state of its own, and sums its own forces.
inline bool IsAdaptive(const v1::Physics& physics) {
  return IsPlanetary(physics) || physics.integrator() == v1::INTEGRATOR_HERMITE;
}

// Whether such an integrator runs: a forces job may name one, and is computed without it.
inline bool RunsAdaptively(const v1::JobSpec& spec) {
  return IsAdaptive(spec.physics()) && spec.task() == v1::TASK_SIMULATE;
}

// Sets each field that has a default and no value. It checks nothing.
void FillDefaults(v1::JobSpec& spec);

}  // namespace orrery

#endif  // ORRERY_PROTO_DEFAULTS_H_
