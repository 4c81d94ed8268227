#include "server/worker/model_choice.h"

#include "base/status_macros.h"
#include "server/physics/models/galaxy.h"
#include "server/physics/models/model.h"
#include "server/physics/models/spheres.h"

namespace orrery::worker {
namespace {

// The mean of 1 / r between two points.
constexpr double kSphereInverseDistance = 1.2;
constexpr double kCubeInverseDistance = 1.8823126443896602;

physics::Model ShapeOf(const v1::Model& asked) {
  using Energies = physics::Model::Energies;
  const auto count = static_cast<int>(asked.body_count());
  const auto sphere = [&](const char* file, physics::ModelTable table) {
    return physics::Model{.components = {{{file}, count, std::move(table)}},
                          .energies = Energies::kHenon};
  };
  switch (asked.kind()) {
    case v1::MODEL_KIND_KING:
      return sphere("models/isotropic.cl", physics::KingSphere(asked.king_w0()));
    case v1::MODEL_KIND_HERNQUIST:
      return sphere("models/isotropic.cl", physics::HernquistSphere());
    case v1::MODEL_KIND_SPHERE:
    case v1::MODEL_KIND_CUBE: {
      const bool cube = asked.kind() == v1::MODEL_KIND_CUBE;
      const physics::Component shape = {{"models/uniform.cl", {{"CUBE", cube}}}, count};
      return {.components = {shape},
              .energies = Energies::kVirial,
              .virial_ratio = asked.virial_ratio(),
              .mean_inverse_distance = cube ? kCubeInverseDistance : kSphereInverseDistance};
    }
    case v1::MODEL_KIND_GALAXY:
      return {physics::Galaxy(count)};
    case v1::MODEL_KIND_TWO_GALAXIES:
      return {physics::TwoGalaxies(count, {asked.mass_ratio(), asked.pericentre(),
                                           asked.separation(), asked.inclination()})};
    default:
      return sphere("models/plummer.cl", {});
  }
}

}  // namespace

absl::StatusOr<physics::Motion> MakeModel(opencl::Device& device, const v1::JobSpec& spec,
                                          const BetweenChunks& between, Identities& identities) {
  const v1::Model& asked = spec.model();
  physics::Model model = ShapeOf(asked);
  model.seed = asked.seed();
  model.kroupa = asked.mass_function() == v1::MASS_FUNCTION_KROUPA;
  if (asked.has_mass()) model.mass = asked.mass();
  if (asked.has_length()) model.length = asked.length();
  if (asked.has_mass() || asked.has_length()) {
    model.speed = std::sqrt(spec.physics().gravitational_constant() * model.mass / model.length);
  }
  ASSIGN_OR_RETURN(physics::Bodies bodies, physics::DrawModel(device, model, between));
  identities.mass = std::move(bodies.mass);
  for (const physics::Component& part : model.components) {
    if (part.type != 0) identities.type.insert(identities.type.end(), part.count, part.type);
  }
  return std::move(bodies.motion);
}

}  // namespace orrery::worker
