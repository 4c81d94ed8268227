#include "server/api/body_rules.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "proto/defaults.h"
#include "server/api/softening_rules.h"
#include "server/api/validation.h"
#include "server/protocol/solver_rules.h"

namespace orrery::api {

namespace {

absl::Status CheckAbsorbed(const v1::Bodies& chunk) {
  std::vector<int32_t> absorbed;
  std::vector<double> masses;
  AppendArray(chunk.absorbed(), absorbed);
  AppendArray(chunk.mass(), masses);
  for (size_t i = 0; i < masses.size(); ++i) {
    if (absorbed[i] == 0 || masses[i] == 0) continue;
    return FieldError(
        "bodies.absorbed",
        absl::StrFormat(
            "is 1 for a body of mass %g, but an absorbed body has none; set one or the other to 0",
            masses[i]));
  }
  return absl::OkStatus();
}

bool LimitsMassiveBodies(const v1::JobSpec& spec) {
  return RunsAdaptively(spec) && IsPlanetary(spec.physics()) && !spec.has_ensemble();
}

}  // namespace

absl::Status CheckMassiveCount(const std::string& field, const v1::JobSpec& spec, int64_t count) {
  if (!LimitsMassiveBodies(spec) || count <= protocol::kMostPlanets) return absl::OkStatus();
  return FieldError(field,
                    absl::StrFormat("more than %d bodies have mass, the most for radau and wh; "
                                    "make the light ones massless, or use --integrator hermite",
                                    protocol::kMostPlanets));
}

absl::Status BodyRules::Check(const v1::Bodies& chunk) {
  const bool collisions = spec_.physics().collisions() != v1::COLLISIONS_UNSPECIFIED;
  if (collisions && !chunk.has_radius()) {
    return FieldError("bodies.radius",
                      "is required for collisions; give the bodies a radius column");
  }
  if (!collisions && (chunk.has_radius() || chunk.has_absorbed())) {
    return FieldError(chunk.has_radius() ? "bodies.radius" : "bodies.absorbed",
                      "does nothing without collisions; add --collisions, or leave it out");
  }
  if (chunk.has_absorbed()) RETURN_IF_ERROR(CheckAbsorbed(chunk));
  if (chunk.has_softening() && RunsAdaptively(spec_)) {
    return FieldError("bodies.softening",
                      "only leapfrog and yoshida4 take a softening by body; use one of those, or "
                      "replace it with --softening");
  }
  if (chunk.has_system() != spec_.has_ensemble()) {
    return FieldError("bodies.system", spec_.has_ensemble()
                                           ? "is required in an ensemble"
                                           : "is only for an ensemble; set spec.ensemble");
  }
  if (chunk.has_system()) RETURN_IF_ERROR(CheckSystems(chunk.system()));
  if (LimitsMassiveBodies(spec_)) RETURN_IF_ERROR(CheckMasses(chunk.mass()));
  return CheckSoftenings(spec_.physics(), chunk);
}

absl::Status BodyRules::CheckMasses(const v1::Array& masses) {
  std::vector<double> values;
  AppendArray(masses, values);
  massive_ += std::ssize(values) - std::ranges::count(values, 0);
  return CheckMassiveCount("bodies.mass", spec_, massive_);
}

absl::Status BodyRules::CheckSystems(const v1::Array& labels) {
  std::vector<int64_t> values;
  AppendArray(labels, values);
  for (const int64_t label : values) {
    if (size_ > 0 && label != label_) RETURN_IF_ERROR(EndSystem());
    label_ = label;
    ++size_;
  }
  bodies_left_ -= std::ssize(values);
  return bodies_left_ == 0 ? EndSystem() : absl::OkStatus();
}

absl::Status BodyRules::EndSystem() {
  constexpr int64_t kMostBodies = 32;
  const int64_t size = std::exchange(size_, 0);
  if (size < 2 || size > kMostBodies) {
    return FieldError("bodies.system",
                      absl::StrFormat("system %d has %d %s, but must have 2 to %d; %s", label_,
                                      size, size == 1 ? "body" : "bodies", kMostBodies,
                                      size == 1 ? "keep each system's rows together"
                                                : "run it as a job of its own"));
  }
  if (++systems_ <= max_systems_) return absl::OkStatus();
  return FieldError("bodies.system",
                    absl::StrFormat("there are more systems than the limit of %d (the server's "
                                    "--max-systems); split the ensemble",
                                    max_systems_));
}

}  // namespace orrery::api
