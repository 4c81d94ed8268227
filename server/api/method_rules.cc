#include "server/api/method_rules.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/defaults.h"
#include "proto/units.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

struct Refusal {
  bool applies;
  const char* field;  // Below "spec.".
  const char* why;
};

absl::Status RefuseFirst(std::initializer_list<Refusal> refusals) {
  for (const Refusal& refusal : refusals) {
    if (refusal.applies) return FieldError(absl::StrCat("spec.", refusal.field), refusal.why);
  }
  return absl::OkStatus();
}

absl::Status CheckStepRule(const v1::Physics& physics) {
  const bool individual = physics.time_steps() == v1::TIME_STEPS_INDIVIDUAL;
  const bool hermite = physics.integrator() == v1::INTEGRATOR_HERMITE;
  RETURN_IF_ERROR(RefuseFirst({
      {physics.has_step_accuracy() && !individual && !IsAdaptive(physics), "physics.step_accuracy",
       "only sets individual steps; add --time-steps individual"},
      {individual && !hermite && physics.integrator() != v1::INTEGRATOR_LEAPFROG,
       "physics.time_steps",
       "individual steps need --integrator leapfrog or hermite; leave out one or the other"},
      {hermite && !individual, "physics.time_steps",
       "hermite always takes individual steps; leave this out"},
      {physics.integrator() == v1::INTEGRATOR_RADAU && physics.has_time_step(), "physics.time_step",
       "radau chooses its own steps; leave out --dt, or use --integrator wh"},
      {IsPlanetary(physics) && physics.step_accuracy() > 1e-3, "physics.step_accuracy",
       "must be at most 1e-3 with radau and wh; the default is 1e-9"},
      {hermite && physics.step_accuracy() > 1, "physics.step_accuracy",
       "must be at most 1 with hermite; leave it out for the default"},
  }));
  if (!physics.has_step_accuracy()) return absl::OkStatus();
  return CheckPositive("spec.physics.step_accuracy", physics.step_accuracy());
}

absl::Status CheckAdaptive(const v1::JobSpec& spec) {
  const v1::Physics& physics = spec.physics();
  const bool wh = physics.integrator() == v1::INTEGRATOR_WH;
  constexpr char kSumsDirectly[] =
      "hermite, radau and wh sum every pair; leave this out, or use --integrator leapfrog";
  constexpr char kOneSoftening[] =
      "hermite and radau take one Plummer softening; use --softening, or --integrator leapfrog";
  return RefuseFirst({
      {physics.force_method() == v1::FORCE_METHOD_TREE, "physics.force_method", kSumsDirectly},
      {physics.has_accuracy(), "physics.accuracy", kSumsDirectly},
      {wh && physics.softening() > 0, "physics.softening",
       "wh follows unsoftened Kepler orbits; leave this out, or use --integrator radau"},
      {!physics.type_softenings().empty(), "physics.type_softenings", kOneSoftening},
      {physics.softening_kernel() != v1::SOFTENING_KERNEL_PLUMMER, "physics.softening_kernel",
       kOneSoftening},
      {wh && !physics.external_potentials().empty(), "physics.external_potentials",
       "wh takes none; use --integrator radau"},
      {spec.scheduling().device_count() > 1, "scheduling.device_count",
       "hermite, radau and wh run on one device; leave out --devices"},
  });
}

absl::Status CheckPlanetaryWishes(const v1::JobSpec& spec) {
  const v1::Physics& physics = spec.physics();
  RETURN_IF_ERROR(
      CheckNotNegative("spec.physics.encounter_distance", physics.encounter_distance()));
  RETURN_IF_ERROR(CheckNotNegative("spec.physics.escape_distance", physics.escape_distance()));
  if (physics.has_speed_of_light()) {
    RETURN_IF_ERROR(CheckPositive("spec.physics.speed_of_light", physics.speed_of_light()));
  }
  const bool able = IsPlanetary(physics) && spec.task() == v1::TASK_SIMULATE;
  constexpr char kNeeds[] = "needs a run with --integrator radau or wh";
  return RefuseFirst({
      {!able && spec.has_ensemble(), "ensemble", kNeeds},
      {!able && physics.post_newtonian(), "physics.post_newtonian", kNeeds},
      {!able && physics.collisions() != v1::COLLISIONS_UNSPECIFIED, "physics.collisions", kNeeds},
      {!able && physics.encounter_distance() > 0, "physics.encounter_distance", kNeeds},
      {!able && physics.escape_distance() > 0, "physics.escape_distance", kNeeds},
      {physics.post_newtonian() && !physics.has_speed_of_light(), "physics.post_newtonian",
       "needs the speed of light; give physical --units, or --speed-of-light"},
      {!physics.post_newtonian() && physics.has_speed_of_light(), "physics.speed_of_light",
       "does nothing without --post-newtonian; add that, or leave this out"},
  });
}

absl::Status CheckEnsemble(const v1::JobSpec& spec) {
  RETURN_IF_ERROR(CheckCount("spec.ensemble.max_steps", spec.ensemble().max_steps()));
  return RefuseFirst({
      {spec.has_model(), "ensemble", "needs bodies with a system column, not a model"},
      {spec.output().frames() != 1, "output.frames",
       "an ensemble keeps only how each system ended; leave out --frames, or run one system alone"},
      {spec.output().structure(), "output.structure", "is for one system; leave it out"},
      {spec.ensemble().megno() && spec.physics().collisions() == v1::COLLISIONS_MERGE,
       "ensemble.megno", "has no meaning across a merger; use --collisions halt"},
  });
}

absl::Status CheckUnits(const v1::Physics& physics) {
  // Other editions of the constants agree this well.
  constexpr double kAgreement = 2e-3;
  const double own = GravitationalConstantIn(physics.units());
  if (!physics.units() || std::abs(physics.gravitational_constant() / own - 1) <= kAgreement) {
    return absl::OkStatus();
  }
  return FieldError("spec.physics.gravitational_constant",
                    absl::StrCat("is ", physics.gravitational_constant(), ", but it is ", own,
                                 " in these units; give --G or --units, not both"));
}

}  // namespace

absl::Status CheckMethod(const v1::JobSpec& spec) {
  RETURN_IF_ERROR(CheckUnits(spec.physics()));
  RETURN_IF_ERROR(CheckStepRule(spec.physics()));
  RETURN_IF_ERROR(CheckPlanetaryWishes(spec));
  if (spec.has_ensemble()) RETURN_IF_ERROR(CheckEnsemble(spec));
  return RunsAdaptively(spec) ? CheckAdaptive(spec) : absl::OkStatus();
}

}  // namespace orrery::api
