// Chooses a job's force solver, keeps that choice, and makes the solver. A new one gets its lines
// here.
#ifndef ORRERY_SERVER_WORKER_SOLVER_CHOICE_H_
#define ORRERY_SERVER_WORKER_SOLVER_CHOICE_H_

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/job.pb.h"
#include "server/physics/tree/tree_tuning.h"
#include "server/physics/tuning.h"

namespace orrery::worker {

// What decides a job's last bits, beside its spec and the type of its device.
struct SolverChoice {
  physics::Scales scales;
  physics::Tuning direct;
  std::optional<physics::TreeTuning> tree;  // Absent for the direct sum.
  // The bodies with mass, if they are so few that the direct sum is over those alone.
  std::optional<int> sources;
};

// A first choice, to be held to the accuracy by Refined. `softened` is whether any body is, and
// `direct` is the device's tuning.
SolverChoice ChooseSolver(const v1::Physics& asked, std::span<const double> masses, bool softened,
                          const physics::Tuning& direct, const physics::Scales& scales);

// The choice to try next, after `tries` others; none if this one stands. It must be a tree.
std::optional<SolverChoice> Refined(SolverChoice choice, const v1::Physics& asked, int count,
                                    const physics::ForceError& measured, int tries);

// The same method, for a device of this kind.
SolverChoice ForDevice(SolverChoice choice, const v1::Physics& asked, int count, bool cpu);

// In direct interactions.
double EvaluationWork(const SolverChoice& choice, int count);

absl::StatusOr<std::unique_ptr<physics::DivisibleSolver>> MakeSolver(const SolverChoice& choice,
                                                                     const v1::Physics& asked,
                                                                     physics::State& state);

std::string Serialize(const SolverChoice& choice);
absl::StatusOr<SolverChoice> ParseSolverChoice(const std::string& bytes);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SOLVER_CHOICE_H_
