#include "client/cli/sweep_batch.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/cli/display.h"
#include "client/formats/systems.h"
#include "proto/defaults.h"

namespace orrery::cli {
namespace {

// Limits hold for one job, and the table's energies are summed here, by Newton's law alone.
bool FitsEnsemble(const v1::JobSpec& spec, const formats::Snapshot& bodies) {
  const v1::Physics& physics = spec.physics();
  return IsPlanetary(physics) && !physics.post_newtonian() &&
         physics.external_potentials().empty() && spec.output().frames() <= 1 &&
         !spec.output().structure() && spec.output().limit_bytes() == 0 &&
         spec.scheduling().wall_limit_seconds() == 0 && bodies.size() >= 2 &&
         bodies.size() <= formats::kMostSystemBodies && bodies.softening.empty() &&
         bodies.absorbed.empty() && bodies.radius.empty() == !physics.collisions();
}

struct SystemSums {
  double energy = 0;
  double virial_ratio = 0;  // As Method.virial_ratio.
};

SystemSums SumSystem(const v1::Physics& physics, const formats::Snapshot& bodies) {
  const formats::Totals totals = formats::SumUp(bodies);
  double potential_energy = 0;
  double twice_internal = 0;
  double squared_speeds = 0;  // These two are per unit mass, for one mass among test particles.
  double depths = 0;
  for (int64_t i = 0; i < bodies.size(); ++i) {
    double depth = 0;
    for (int64_t j = 0; j < bodies.size(); ++j) {
      if (j == i || bodies.mass[j] == 0) continue;
      const double* a = &bodies.position[3 * i];
      const double* b = &bodies.position[3 * j];
      const double distance = std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
      depth += physics.gravitational_constant() * bodies.mass[j] /
               std::hypot(distance, physics.softening());
    }
    double squared_speed = 0;
    for (int axis = 0; axis < 3; ++axis) {
      squared_speed +=
          std::pow(bodies.velocity[3 * i + axis] - totals.centre_of_mass_velocity[axis], 2);
    }
    potential_energy -= bodies.mass[i] * depth / 2;
    twice_internal += bodies.mass[i] * squared_speed;
    squared_speeds += depth > 0 ? squared_speed : 0;
    depths += depth;
  }
  return {totals.kinetic_energy + potential_energy,
          potential_energy != 0 ? twice_internal / -potential_energy : squared_speeds / depths};
}

}  // namespace

std::vector<SweepBatch> FindBatches(const SweepPlan& plan, const std::list<size_t>& pending,
                                    const std::vector<formats::Snapshot>& inputs) {
  std::vector<SweepBatch> batches;
  std::map<std::string, size_t> by_spec;
  for (const size_t index : pending) {
    const SweepRun& run = plan.runs[index];
    if (run.input < 0 || !FitsEnsemble(run.spec, inputs[run.input])) continue;
    v1::JobSpec common = run.spec;
    common.clear_name();
    common.clear_labels();  // All runs have the same, and a map has no one serialization.
    const auto [entry, added] = by_spec.try_emplace(common.SerializeAsString(), batches.size());
    if (added) batches.push_back({.whole = {.spec = run.spec}});
    batches[entry->second].runs.push_back(index);
  }
  std::erase_if(batches, [](const SweepBatch& batch) { return batch.runs.size() < 2; });
  for (SweepBatch& batch : batches) {
    std::string keys;
    for (const size_t run : batch.runs) keys += plan.runs[run].key;
    batch.whole.key = absl::StrCat("e1-", absl::Hex(XXH3_64bits(keys.data(), keys.size())));
    batch.whole.spec.set_name(Counted(std::ssize(batch.runs), "run", "runs"));
    batch.whole.spec.mutable_ensemble();
  }
  return batches;
}

formats::Snapshot BatchBodies(const SweepPlan& plan, const SweepBatch& batch,
                              const std::vector<formats::Snapshot>& inputs) {
  formats::Snapshot all;
  for (size_t system = 0; system < batch.runs.size(); ++system) {
    formats::Append(inputs[plan.runs[batch.runs[system]].input], all);
    all.system.resize(all.mass.size(), static_cast<int64_t>(system));
  }
  // Some files may have them and others not.
  all.id = {};
  all.type = {};
  return all;
}

std::optional<SweepRow> SystemCells(const v1::Physics& physics, const formats::Snapshot& start,
                                    const formats::Snapshot& end, const client::Outcomes& outcomes,
                                    size_t system) {
  // Within these the server warns of nothing.
  constexpr double kSmallEnergyError = 1e-3;
  const auto [least_ratio, most_ratio] =
      start.size() <= 16 ? std::pair(0.01, 20) : std::pair(0.2, 4);
  const SystemSums initial = SumSystem(physics, start);
  const bool plain = outcomes.outcome[system] == v1::OUTCOME_SURVIVED &&
                     (outcomes.mergers.empty() || outcomes.mergers[system] == 0) &&
                     outcomes.energy_error[system] < kSmallEnergyError &&
                     (initial.virial_ratio == 0 ||
                      (initial.virial_ratio > least_ratio && initial.virial_ratio < most_ratio));
  if (!plain) return std::nullopt;
  const bool radau = physics.integrator() == v1::INTEGRATOR_RADAU;
  return SweepRow{{"n", absl::StrCat(start.size())},
                  {"steps", absl::StrCat(outcomes.steps[system])},
                  {"time", FormatExact(outcomes.time[system])},
                  {"dt", radau || physics.has_time_step() ? FormatExact(physics.time_step()) : ""},
                  {"energy_initial", FormatExact(initial.energy)},
                  {"energy_final", FormatExact(SumSystem(physics, end).energy)},
                  {"energy_error", FormatExact(outcomes.energy_error[system])},
                  {"virial_ratio", FormatExact(initial.virial_ratio)}};
}

}  // namespace orrery::cli
