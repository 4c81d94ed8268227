#include "server/worker/adaptive_choice.h"

#include "server/physics/hermite/hermite.h"
#include "server/physics/planets/planets.h"
#include "server/protocol/footprint.h"
#include "server/worker/assembly.h"

namespace orrery::worker {
namespace {

static_assert(physics::kMostMassiveBodies == protocol::kMostPlanets);

physics::PlanetOptions PlanetOptionsOf(const protocol::Start& start, const Identities& identities) {
  const v1::Physics& asked = start.spec().physics();
  physics::PlanetOptions options = {
      .span = SpanOf(start),
      .mapping = asked.integrator() == v1::INTEGRATOR_WH,
      .handed_over = start.leg().earlier().has_handover_time(),
      .step = start.has_plan() ? start.plan().method().time_step() : asked.time_step(),
      .step_accuracy = asked.step_accuracy(),
      .light_speed = asked.speed_of_light(),
      .collisions = asked.collisions() == v1::COLLISIONS_MERGE  ? physics::PlanetOptions::kMerge
                    : asked.collisions() == v1::COLLISIONS_HALT ? physics::PlanetOptions::kHalt
                                                                : physics::PlanetOptions::kNone,
      .encounter_distance = asked.encounter_distance(),
      .escape_distance = asked.escape_distance(),
      .radius = identities.radius,
      .absorbed = identities.absorbed,
      .system = identities.system,
      .megno = start.spec().ensemble().megno(),
      .slot_bytes = protocol::kSlotBytes};
  if (start.spec().has_ensemble()) options.max_steps = start.spec().ensemble().max_steps();
  return options;
}

physics::HermiteOptions HermiteOptionsOf(const protocol::Start& start,
                                         const Identities& identities) {
  const v1::Physics& asked = start.spec().physics();
  return {.span = SpanOf(start),
          .eta = asked.step_accuracy(),
          .longest_step = asked.has_time_step() ? std::optional(asked.time_step()) : std::nullopt,
          .precision = PrecisionOf(asked, start.body_count()),
          .masses = identities.mass,
          .ids = identities.id};
}

}  // namespace

absl::StatusOr<std::unique_ptr<physics::AdaptiveIntegrator>> MakeAdaptiveIntegrator(
    const protocol::Start& start, const Identities& identities, const physics::Motion& motion,
    physics::State& state) {
  if (!IsPlanetary(start.spec().physics())) {
    return physics::MakeHermite(state, HermiteOptionsOf(start, identities),
                                physics::DefaultHermiteTuning(state.device.info()));
  }
  return (start.spec().has_ensemble() ? physics::MakeEnsemble : physics::MakeLoneSystem)(
      state, {identities.mass, motion}, PlanetOptionsOf(start, identities));
}

}  // namespace orrery::worker
