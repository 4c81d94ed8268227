#include "server/worker/method.h"

#include "absl/strings/str_cat.h"
#include "server/physics/coincidence.h"
#include "server/physics/external.h"
#include "server/physics/time_step.h"
#include "server/protocol/solver_rules.h"

namespace orrery::worker {
namespace {

// Beyond this a step is lost in the rounding of the time.
constexpr double kMaxChosenSteps = 1e12;

void SetSolver(const v1::Physics& asked, const SolverChoice& choice, v1::Method& method) {
  method.set_force_method(choice.tree ? v1::FORCE_METHOD_TREE : v1::FORCE_METHOD_DIRECT);
  if (!choice.tree) return;
  v1::TreeMethod& tree = *method.mutable_tree();
  tree.set_accuracy(protocol::AccuracyOf(asked));
  tree.set_order(choice.tree->order);
  tree.set_tolerance(choice.tree->tolerance);
  tree.set_precision(choice.tree->precision == physics::Precision::kDouble ? v1::PRECISION_DOUBLE
                                                                           : v1::PRECISION_MIXED);
}

}  // namespace

absl::StatusOr<v1::Method> MakeMethod(const v1::JobSpec& spec, const Identities& identities,
                                      const physics::Motion& motion, const Law& law,
                                      const SolverChoice& choice, physics::State& state,
                                      physics::Simulation& simulation) {
  const v1::Physics& asked = spec.physics();
  const physics::BodiesView bodies = {identities.mass, motion};
  const physics::Totals totals = simulation.loaded_totals();
  std::vector<physics::Field> field;
  // A field that is not finite shows in the energy, so most jobs need not read it.
  if (!asked.has_time_step() || spec.task() == v1::TASK_FORCES ||
      !std::isnormal(totals.potential_energy)) {
    ASSIGN_OR_RETURN(field, simulation.ReadField());
    RETURN_IF_ERROR(physics::CheckInitialField(bodies, identities.id, field));
  }
  const std::optional<double> virial_ratio = physics::AnyVirialRatio(bodies, field, totals);
  RETURN_IF_ERROR(physics::CheckExternalField(state));

  v1::Method method;
  SetSolver(asked, choice, method);
  method.set_least_softening(law.gravity.softening);
  method.set_most_softening(law.most_softening);
  if (virial_ratio) method.set_virial_ratio(*virial_ratio);
  if (spec.task() != v1::TASK_SIMULATE) return method;
  if (asked.has_time_step()) {
    method.set_time_step(asked.time_step());
    return method;
  }
  const double duration = std::abs(asked.end_time());
  ASSIGN_OR_RETURN(const std::vector<double> passages, physics::PassageTimes(state, duration));
  method.set_time_step_chosen(true);
  method.set_time_step(HasIndividualSteps(asked)
                           ? physics::ChooseLongestStep(field, virial_ratio, duration, passages)
                           : physics::ChooseTimeStep(bodies, field, law.gravity, law.softenings,
                                                     virial_ratio, duration, passages));
  if (duration > kMaxChosenSteps * method.time_step()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "these bodies need a step of ", method.time_step(), ", and over ", kMaxChosenSteps,
        " of those to reach the end time; check the units and G, or set --softening or --dt"));
  }
  return method;
}

}  // namespace orrery::worker
