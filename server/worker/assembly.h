// Turns what a job asks for into the physics that computes it, and its results into messages. A new
// integrator gets its line here.
#ifndef ORRERY_SERVER_WORKER_ASSEMBLY_H_
#define ORRERY_SERVER_WORKER_ASSEMBLY_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/job.pb.h"
#include "server/physics/adaptive.h"
#include "server/physics/force_error.h"
#include "server/physics/stepper.h"
#include "server/physics/structure.h"
#include "server/physics/totals.h"
#include "server/protocol/protocol.pb.h"
#include "server/worker/stored_bodies.h"

namespace orrery::worker {

physics::Composition CompositionOf(const v1::Physics& physics);
physics::Precision PrecisionOf(const v1::Physics& physics, int64_t count);
bool HasIndividualSteps(const v1::Physics& physics);

// Of the start's leg, in time that runs forwards.
physics::Span SpanOf(const protocol::Start& start);

// The law of gravity among a job's bodies.
struct Law {
  physics::Gravity gravity;
  double most_softening = 0;
  std::vector<double> softenings;  // Empty if they are all the same.
};
Law LawOf(const v1::Physics& physics, const Identities& identities);

absl::StatusOr<std::unique_ptr<physics::Stepper>> MakeStepper(
    const v1::Physics& physics, physics::State& state,
    std::unique_ptr<physics::ForceSolver> solver);

v1::Diagnostics ToDiagnostics(const physics::Totals& totals, double time, int64_t step);
v1::ForceError ToMessage(const physics::ForceError& error);
v1::Structure ToMessage(const physics::Structure& structure, const physics::Totals& totals);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_ASSEMBLY_H_
