// Makes the adaptive integrator that a job asks for. A new one gets its line here.
#ifndef ORRERY_SERVER_WORKER_ADAPTIVE_CHOICE_H_
#define ORRERY_SERVER_WORKER_ADAPTIVE_CHOICE_H_

#include <memory>

#include "server/physics/adaptive.h"
#include "server/protocol/protocol.pb.h"
#include "server/worker/stored_bodies.h"

namespace orrery::worker {

// `state` holds `motion`. It and `identities` outlive the integrator.
absl::StatusOr<std::unique_ptr<physics::AdaptiveIntegrator>> MakeAdaptiveIntegrator(
    const protocol::Start& start, const Identities& identities, const physics::Motion& motion,
    physics::State& state);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_ADAPTIVE_CHOICE_H_
