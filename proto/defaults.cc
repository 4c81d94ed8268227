#include "proto/defaults.h"

#include "proto/units.h"

namespace orrery {
namespace {

void FillPhysics(bool ensemble, v1::Physics& physics) {
  if (!physics.has_gravitational_constant()) {
    physics.set_gravitational_constant(GravitationalConstantIn(physics.units()));
  }
  if (!physics.integrator()) {
    physics.set_integrator(ensemble ? v1::INTEGRATOR_RADAU : v1::INTEGRATOR_LEAPFROG);
  }
  if (!physics.force_method()) physics.set_force_method(v1::FORCE_METHOD_AUTO);
  if (!physics.precision()) {
    physics.set_precision(IsPlanetary(physics) ? v1::PRECISION_DOUBLE : v1::PRECISION_MIXED);
  }
  if (!physics.softening_kernel()) physics.set_softening_kernel(v1::SOFTENING_KERNEL_PLUMMER);
  const bool hermite = physics.integrator() == v1::INTEGRATOR_HERMITE;
  if (!physics.time_steps()) {
    physics.set_time_steps(hermite ? v1::TIME_STEPS_INDIVIDUAL : v1::TIME_STEPS_SHARED);
  }
  if (!physics.has_step_accuracy()) {
    if (IsPlanetary(physics)) {
      physics.set_step_accuracy(1e-9);
    } else if (physics.time_steps() == v1::TIME_STEPS_INDIVIDUAL) {
      physics.set_step_accuracy(0.01);
    }
  }
  if (const auto sizes = SizesOf(physics.units());
      sizes && physics.post_newtonian() && !physics.has_speed_of_light()) {
    physics.set_speed_of_light(kSpeedOfLight * sizes->seconds / sizes->metres);
  }
}

// The mass and the length stay absent: to give either also scales the speeds to G.
void FillModel(v1::Model& model) {
  if (!model.mass_function()) model.set_mass_function(v1::MASS_FUNCTION_EQUAL);
  const v1::ModelKind kind = model.kind();
  if (kind == v1::MODEL_KIND_KING && !model.has_king_w0()) model.set_king_w0(6);
  if ((kind == v1::MODEL_KIND_SPHERE || kind == v1::MODEL_KIND_CUBE) && !model.has_virial_ratio()) {
    model.set_virial_ratio(1);
  }
  if (kind != v1::MODEL_KIND_TWO_GALAXIES) return;
  if (!model.has_mass_ratio()) model.set_mass_ratio(1);
  if (!model.has_pericentre()) model.set_pericentre(0.5);
  if (!model.has_separation()) model.set_separation(8);
  if (!model.has_inclination()) model.set_inclination(60);
}

}  // namespace

void FillDefaults(v1::JobSpec& spec) {
  if (!spec.task()) spec.set_task(v1::TASK_SIMULATE);
  if (spec.has_model()) FillModel(*spec.mutable_model());
  FillPhysics(spec.has_ensemble(), *spec.mutable_physics());
  if (spec.task() == v1::TASK_SIMULATE && spec.output().frames() == 0) {
    spec.mutable_output()->set_frames(1);
  }
  if (spec.scheduling().device_count() == 0) spec.mutable_scheduling()->set_device_count(1);
  if (spec.has_ensemble() && spec.ensemble().max_steps() == 0) {
    spec.mutable_ensemble()->set_max_steps(100'000'000);
  }
}

}  // namespace orrery
