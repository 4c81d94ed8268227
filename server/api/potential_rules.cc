#include "server/api/potential_rules.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/units.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

constexpr int kMostPotentials = 16;

absl::Status CheckPotential(const std::string& path, const v1::ExternalPotential& potential,
                            const v1::Physics& physics) {
  const v1::PotentialKind kind = potential.kind();
  if (!kind) return FieldError(path + ".kind", "is required");
  const auto check = [&](const char* name, double value, bool has) {
    const std::string field = absl::StrCat(path, ".", name);
    if (has) return CheckPositive(field, value);
    if (value == 0) return absl::OkStatus();
    return FieldError(field, absl::StrCat(v1::PotentialKind_Name(kind), " has none; leave it out"));
  };
  const bool preset = kind == v1::POTENTIAL_KIND_MILKY_WAY;
  RETURN_IF_ERROR(check("mass", potential.mass(), !preset));
  RETURN_IF_ERROR(check("scale_length", potential.scale_length(),
                        !preset && kind != v1::POTENTIAL_KIND_POINT_MASS));
  RETURN_IF_ERROR(
      check("scale_height", potential.scale_height(), kind == v1::POTENTIAL_KIND_MIYAMOTO_NAGAI));
  if (preset && !SizesOf(physics.units())) {
    return FieldError(path + ".kind",
                      "the Milky Way has a size and a mass, so the job needs physical --units");
  }
  if (!std::isfinite(potential.mass() * physics.gravitational_constant())) {
    return FieldError(path + ".mass", "times G is not finite in float64; check the units");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPotentials(const v1::Physics& physics) {
  const std::string field = "spec.physics.external_potentials";
  const auto& potentials = physics.external_potentials();
  if (potentials.size() > kMostPotentials) {
    return FieldError(field, absl::StrCat("has ", potentials.size(),
                                          " potentials, but may have at most ", kMostPotentials));
  }
  for (int i = 0; i < potentials.size(); ++i) {
    RETURN_IF_ERROR(CheckPotential(absl::StrCat(field, "[", i, "]"), potentials[i], physics));
  }
  return absl::OkStatus();
}

}  // namespace orrery::api
