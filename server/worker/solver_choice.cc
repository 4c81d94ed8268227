#include "server/worker/solver_choice.h"

#include <algorithm>

#include "server/physics/direct_solver.h"
#include "server/physics/test_particle_solver.h"
#include "server/physics/tree/tree_solver.h"
#include "server/protocol/solver_rules.h"
#include "server/worker/assembly.h"
#include "server/worker/solver_plan.pb.h"

namespace orrery::worker {
namespace {

void PreferFaster(const v1::Physics& asked, int count, SolverChoice& choice) {
  const bool faster = choice.sources ? TreeWork(*choice.tree, count) <
                                           physics::TestParticleWork(count, *choice.sources)
                                     : TreeIsFaster(*choice.tree, count);
  if (asked.force_method() != v1::FORCE_METHOD_TREE && !faster) choice.tree.reset();
}

}  // namespace

SolverChoice ChooseSolver(const v1::Physics& asked, std::span<const double> masses, bool softened,
                          const physics::Tuning& direct, const physics::Scales& scales) {
  const auto count = static_cast<int>(masses.size());
  const physics::Precision precision = PrecisionOf(asked, count);
  SolverChoice choice = {scales, direct};
  // With equal masses, NVIDIA's compiler leaves a wider tile's pairs to wait on each other.
  if (direct.lanes && physics::AreEqual(masses)) choice.direct.tile = std::min(direct.tile, 256);
  const int sources = count - static_cast<int>(std::ranges::count(masses, 0));
  if (physics::TestParticleWork(count, sources) < EvaluationWork(choice, count))
    choice.sources = sources;
  // Without softening, close encounters matter, and with them the last digits of the forces.
  const bool wanted =
      softened || asked.has_accuracy() || asked.force_method() == v1::FORCE_METHOD_TREE;
  if (wanted && protocol::MayUseTree(asked, count)) {
    choice.tree = physics::DefaultTreeTuning(!direct.lanes, precision, protocol::AccuracyOf(asked));
    PreferFaster(asked, count, choice);
  }
  return choice;
}

std::optional<SolverChoice> Refined(SolverChoice choice, const v1::Physics& asked, int count,
                                    const physics::ForceError& measured, int tries) {
  choice.tree = physics::Tightened(*choice.tree, protocol::AccuracyOf(asked), measured, tries);
  if (!choice.tree) return std::nullopt;
  // Where float32 fails the tree, it would fail the direct sum over all pairs too.
  if (choice.sources || choice.tree->precision == PrecisionOf(asked, count))
    PreferFaster(asked, count, choice);
  return choice;
}

SolverChoice ForDevice(SolverChoice choice, const v1::Physics& asked, int count, bool cpu) {
  const physics::Tuning own = physics::DefaultTuning(cpu, PrecisionOf(asked, count), count);
  if (choice.direct.lanes != own.lanes) choice.direct = own;
  if (choice.tree) choice.tree->lanes = own.lanes;
  return choice;
}

double EvaluationWork(const SolverChoice& choice, int count) {
  if (choice.tree) return TreeWork(*choice.tree, count);
  return choice.sources ? physics::TestParticleWork(count, *choice.sources)
                        : static_cast<double>(count) * count;
}

absl::StatusOr<std::unique_ptr<physics::DivisibleSolver>> MakeSolver(const SolverChoice& choice,
                                                                     const v1::Physics& asked,
                                                                     physics::State& state) {
  if (choice.tree) return physics::MakeTreeSolver(state, *choice.tree);
  if (choice.sources) return physics::MakeTestParticleSolver(state);
  return physics::MakeDirectSolver(state, PrecisionOf(asked, state.count), choice.direct);
}

std::string Serialize(const SolverChoice& choice) {
  const auto& [scales, direct, tree, sources] = choice;
  SolverPlan plan;
  plan.set_length(scales.length);
  plan.set_mass(scales.mass);
  plan.mutable_centre()->Assign(scales.centre.begin(), scales.centre.end());
  plan.mutable_centre_velocity()->Assign(scales.centre_velocity.begin(),
                                         scales.centre_velocity.end());
  plan.set_lanes(direct.lanes);
  plan.set_tile(direct.tile);
  plan.set_span(direct.span);
  plan.set_unroll(direct.unroll);
  plan.set_register_limit(direct.register_limit);
  plan.set_convoy(direct.convoy);
  if (sources) plan.set_sources(*sources);
  if (tree) {
    plan.mutable_tree()->set_lanes(tree->lanes);
    plan.mutable_tree()->set_float64(tree->precision == physics::Precision::kDouble);
    plan.mutable_tree()->set_order(tree->order);
    plan.mutable_tree()->set_tolerance(tree->tolerance);
  }
  return plan.SerializeAsString();
}

absl::StatusOr<SolverChoice> ParseSolverChoice(const std::string& bytes) {
  SolverPlan plan;
  if (!plan.ParseFromString(bytes) || plan.centre_size() != 3 || plan.centre_velocity_size() != 3 ||
      plan.tile() <= 0 || plan.span() <= 0 || (plan.has_tree() && plan.tree().order() <= 0)) {
    return absl::DataLossError("the job's stored plan is damaged");
  }
  SolverChoice choice = {.scales = {.length = plan.length(), .mass = plan.mass()},
                         .direct = {plan.lanes(), plan.tile(), plan.span(), plan.unroll(),
                                    plan.register_limit(), plan.convoy()}};
  std::ranges::copy(plan.centre(), choice.scales.centre.begin());
  std::ranges::copy(plan.centre_velocity(), choice.scales.centre_velocity.begin());
  if (plan.has_sources()) choice.sources = plan.sources();
  if (const SolverPlan::Tree& tree = plan.tree(); plan.has_tree()) {
    choice.tree = {tree.lanes(),
                   tree.float64() ? physics::Precision::kDouble : physics::Precision::kMixed,
                   tree.order(), tree.tolerance()};
  }
  return choice;
}

}  // namespace orrery::worker
