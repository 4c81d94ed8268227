// Turns what a job asks for into the physics that computes it. A new integrator or solver gets its
// line here.
#ifndef ORRERY_SERVER_WORKER_ASSEMBLY_H_
#define ORRERY_SERVER_WORKER_ASSEMBLY_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/job.pb.h"
#include "server/physics/integrators.h"
#include "server/physics/scales.h"
#include "server/physics/totals.h"
#include "server/physics/tuning.h"

namespace orrery::worker {

physics::Composition CompositionOf(const v1::Physics& physics);
physics::Precision PrecisionOf(const v1::Physics& physics);
physics::Gravity GravityOf(const v1::Physics& physics);

v1::Diagnostics ToDiagnostics(const physics::Totals& totals, double time, int64_t step);

// What decides a job's last bits, beside its spec and the type of its device.
struct SolverChoice {
  physics::Scales scales;
  physics::Tuning tuning;
};

std::string Serialize(const SolverChoice& choice);
absl::StatusOr<SolverChoice> ParseSolverChoice(const std::string& bytes);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_ASSEMBLY_H_
