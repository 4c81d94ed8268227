#include "server/api/model_rules.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "server/api/body_rules.h"
#include "server/api/softening_rules.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

int GalaxiesIn(const v1::Model& model) {
  return model.kind() == v1::MODEL_KIND_TWO_GALAXIES ? 2 : model.kind() == v1::MODEL_KIND_GALAXY;
}

absl::Status CheckModelOptions(const v1::Model& model) {
  struct Option {
    const char* name;
    bool given;
    double value;
    double least;
    double most;
    bool belongs;
    const char* owner;
  };
  const v1::ModelKind kind = model.kind();
  const bool uniform = kind == v1::MODEL_KIND_SPHERE || kind == v1::MODEL_KIND_CUBE;
  const bool two = GalaxiesIn(model) == 2;
  const Option options[] = {
      {"king_w0", model.has_king_w0(), model.king_w0(), 0.5, 12, kind == v1::MODEL_KIND_KING,
       "a King model"},
      {"virial_ratio", model.has_virial_ratio(), model.virial_ratio(), 0, 1e6, uniform,
       "a sphere or cube"},
      {"mass_ratio", model.has_mass_ratio(), model.mass_ratio(), 0.01, 1, two, "two galaxies"},
      {"pericentre", model.has_pericentre(), model.pericentre(), 0, 1e6, two, "two galaxies"},
      {"separation", model.has_separation(), model.separation(), 1e-6, 1e6, two, "two galaxies"},
      {"inclination", model.has_inclination(), model.inclination(), -360, 360, two,
       "two galaxies"}};
  for (const Option& option : options) {
    if (!option.given) continue;
    const std::string field = absl::StrCat("spec.model.", option.name);
    if (!option.belongs) {
      return FieldError(field, absl::StrCat("is only for ", option.owner, "; leave it out"));
    }
    if (!(option.value >= option.least && option.value <= option.most)) {
      return FieldError(field, absl::StrCat("is ", option.value, ", but must be from ",
                                            option.least, " to ", option.most));
    }
  }
  if (!two || model.separation() > model.pericentre()) return absl::OkStatus();
  return FieldError("spec.model.separation",
                    absl::StrCat("is ", model.separation(),
                                 ", but must be beyond the pericentre of ", model.pericentre()));
}

}  // namespace

absl::Status CheckModel(const v1::JobSpec& spec, const Limits& limits) {
  const v1::Model& model = spec.model();
  if (!model.kind()) return FieldError("spec.model.kind", "is required");
  RETURN_IF_ERROR(CheckBodyCount("spec.model.body_count", model.body_count(), limits));
  if (const int fewest = 3 * GalaxiesIn(model); model.body_count() < fewest) {
    return FieldError(
        "spec.model.body_count",
        absl::StrCat("is ", model.body_count(), ", but this model needs at least ", fewest));
  }
  if (GalaxiesIn(model) > 0 && model.mass_function() != v1::MASS_FUNCTION_EQUAL) {
    return FieldError("spec.model.mass_function",
                      "a galaxy's bodies are not single stars; leave this out");
  }
  if (model.has_mass()) RETURN_IF_ERROR(CheckPositive("spec.model.mass", model.mass()));
  if (model.has_length()) RETURN_IF_ERROR(CheckPositive("spec.model.length", model.length()));
  return CheckModelOptions(model);
}

absl::Status CheckModelPhysics(const v1::JobSpec& spec) {
  const v1::Model& model = spec.model();
  const v1::Physics& physics = spec.physics();
  if (physics.collisions() != v1::COLLISIONS_UNSPECIFIED) {
    return FieldError(
        "spec.physics.collisions",
        "a model's bodies have no radii; leave this out, or give bodies with a radius column");
  }
  RETURN_IF_ERROR(CheckMassiveCount("spec.model.body_count", spec, model.body_count()));
  if (model.has_mass() || model.has_length()) {
    const double mass = model.has_mass() ? model.mass() : 1;
    const double length = model.has_length() ? model.length() : 1;
    const double speed2 = physics.gravitational_constant() * mass / length;
    // With room for the farthest and the lightest body.
    for (const double scale : {mass, length, speed2, mass * speed2, speed2 / length}) {
      if (scale > 1e-250 && scale < 1e250) continue;
      return FieldError(
          "spec.model",
          "its mass and length, with G, are beyond the range of float64; check the units");
    }
  }
  v1::Bodies kinds;
  if (GalaxiesIn(model) > 0) SetArray<int32_t>(std::array{1, 2}, 1, *kinds.mutable_type());
  return CheckSoftenings(physics, kinds);
}

}  // namespace orrery::api
