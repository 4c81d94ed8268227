#include "server/worker/assembly.h"

#include <algorithm>

#include "server/worker/solver_plan.pb.h"

namespace orrery::worker {
namespace {

void Set(const physics::Vector& vector, v1::Vector3& message) {
  message.set_x(vector[0]);
  message.set_y(vector[1]);
  message.set_z(vector[2]);
}

}  // namespace

physics::Composition CompositionOf(const v1::Physics& physics) {
  return physics.integrator() == v1::INTEGRATOR_YOSHIDA4 ? physics::kYoshida4 : physics::kLeapfrog;
}

physics::Precision PrecisionOf(const v1::Physics& physics) {
  return physics.precision() == v1::PRECISION_DOUBLE ? physics::Precision::kDouble
                                                     : physics::Precision::kMixed;
}

physics::Gravity GravityOf(const v1::Physics& physics) {
  return {.constant = physics.gravitational_constant(), .softening = physics.softening()};
}

v1::Diagnostics ToDiagnostics(const physics::Totals& totals, double time, int64_t step) {
  v1::Diagnostics diagnostics;
  diagnostics.set_time(time);
  diagnostics.set_step(step);
  diagnostics.set_kinetic_energy(totals.kinetic_energy);
  diagnostics.set_potential_energy(totals.potential_energy);
  Set(totals.momentum, *diagnostics.mutable_momentum());
  Set(totals.angular_momentum, *diagnostics.mutable_angular_momentum());
  diagnostics.set_total_mass(totals.mass);
  return diagnostics;
}

std::string Serialize(const SolverChoice& choice) {
  const auto& [scales, tuning] = choice;
  SolverPlan plan;
  plan.set_length(scales.length);
  plan.set_mass(scales.mass);
  plan.mutable_centre()->Assign(scales.centre.begin(), scales.centre.end());
  plan.mutable_centre_velocity()->Assign(scales.centre_velocity.begin(),
                                         scales.centre_velocity.end());
  plan.set_lanes(tuning.lanes);
  plan.set_tile(tuning.tile);
  plan.set_span(tuning.span);
  plan.set_unroll(tuning.unroll);
  plan.set_register_limit(tuning.register_limit);
  return plan.SerializeAsString();
}

absl::StatusOr<SolverChoice> ParseSolverChoice(const std::string& bytes) {
  SolverPlan plan;
  if (!plan.ParseFromString(bytes) || plan.centre_size() != 3 || plan.centre_velocity_size() != 3 ||
      plan.tile() <= 0 || plan.span() <= 0) {
    return absl::DataLossError("the job's stored plan is damaged");
  }
  SolverChoice choice = {
      .scales = {.length = plan.length(), .mass = plan.mass()},
      .tuning = {plan.lanes(), plan.tile(), plan.span(), plan.unroll(), plan.register_limit()}};
  std::ranges::copy(plan.centre(), choice.scales.centre.begin());
  std::ranges::copy(plan.centre_velocity(), choice.scales.centre_velocity.begin());
  return choice;
}

}  // namespace orrery::worker
