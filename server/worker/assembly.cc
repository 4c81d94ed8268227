#include "server/worker/assembly.h"

#include <algorithm>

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

physics::Precision PrecisionOf(const v1::Physics& physics, int64_t count) {
  return physics.precision() == v1::PRECISION_DOUBLE || count <= physics::kFewBodies
             ? physics::Precision::kDouble
             : physics::Precision::kMixed;
}

bool HasIndividualSteps(const v1::Physics& physics) {
  return physics.time_steps() == v1::TIME_STEPS_INDIVIDUAL &&
         physics.integrator() == v1::INTEGRATOR_LEAPFROG;
}

physics::Span SpanOf(const protocol::Start& start) {
  return {std::abs(start.leg().start_time()), std::abs(start.spec().physics().end_time())};
}

Law LawOf(const v1::Physics& physics, const Identities& identities) {
  std::vector<double> lengths = identities.softening;
  if (const auto& by_type = physics.type_softenings(); !by_type.empty()) {
    lengths.reserve(identities.type.size());
    for (const int32_t type : identities.type) {
      const auto entry = std::ranges::find(by_type, type, &v1::TypeSoftening::type);
      lengths.push_back(entry != by_type.end() ? entry->softening() : physics.softening());
    }
  }
  if (lengths.empty()) lengths = {physics.softening()};
  const auto [least, most] = std::ranges::minmax(lengths);
  const bool spline = most > 0 && physics.softening_kernel() == v1::SOFTENING_KERNEL_SPLINE;
  return {.gravity = {physics.gravitational_constant(), least, spline},
          .most_softening = most,
          .softenings = least < most ? std::move(lengths) : std::vector<double>()};
}

absl::StatusOr<std::unique_ptr<physics::Stepper>> MakeStepper(
    const v1::Physics& physics, physics::State& state,
    std::unique_ptr<physics::ForceSolver> solver) {
  if (HasIndividualSteps(physics)) {
    return physics::MakeBlockStepper(state, physics.step_accuracy(), std::move(solver));
  }
  return physics::MakeSplitStepper(state, CompositionOf(physics), std::move(solver));
}

v1::Diagnostics ToDiagnostics(const physics::Totals& totals, double time, int64_t step) {
  v1::Diagnostics diagnostics;
  diagnostics.set_time(time);
  diagnostics.set_step(step);
  diagnostics.set_kinetic_energy(totals.kinetic_energy);
  diagnostics.set_potential_energy(totals.potential_energy);
  diagnostics.set_external_energy(totals.external_energy);
  Set(totals.momentum, *diagnostics.mutable_momentum());
  Set(totals.angular_momentum, *diagnostics.mutable_angular_momentum());
  diagnostics.set_total_mass(totals.mass);
  return diagnostics;
}

v1::ForceError ToMessage(const physics::ForceError& error) {
  v1::ForceError message;
  message.set_samples(error.samples);
  message.set_median(error.median);
  message.set_percentile_99(error.percentile_99);
  message.set_worst(error.worst);
  return message;
}

v1::Structure ToMessage(const physics::Structure& structure, const physics::Totals& totals) {
  v1::Structure message;
  Set(structure.centre, *message.mutable_centre());
  message.mutable_mass_fractions()->Assign(physics::kMassFractions.begin(),
                                           physics::kMassFractions.end());
  message.mutable_lagrangian_radii()->Assign(structure.radii.begin(), structure.radii.end());
  if (totals.potential_energy < 0) message.set_virial_ratio(physics::VirialRatio(totals));
  message.set_bound_mass(structure.bound_mass);
  return message;
}

}  // namespace orrery::worker
