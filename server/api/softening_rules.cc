#include "server/api/softening_rules.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "proto/defaults.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

absl::Status Unsoftened(const v1::Physics& physics, const std::string& which) {
  if (physics.time_steps() != v1::TIME_STEPS_INDIVIDUAL || IsAdaptive(physics))
    return absl::OkStatus();
  return FieldError("spec.physics.time_steps",
                    absl::StrCat("individual steps are chosen from each body's softening, but ",
                                 which, " none; set a softening, or use shared steps"));
}

absl::Status CheckOwn(const v1::Physics& physics, const v1::Array& softening) {
  if (physics.softening() > 0 || !physics.type_softenings().empty()) {
    return FieldError("bodies.softening",
                      "spec.physics gives a softening too; leave out one or the other");
  }
  std::vector<double> lengths;
  AppendArray(softening, lengths);
  return std::ranges::count(lengths, 0) > 0 ? Unsoftened(physics, "some bodies have")
                                            : absl::OkStatus();
}

absl::Status CheckByType(const v1::Physics& physics, const v1::Bodies& chunk) {
  const std::string field = "spec.physics.type_softenings";
  if (!chunk.has_type()) {
    return FieldError(field,
                      "the bodies have no types; give them a type column, or use --softening");
  }
  std::vector<int32_t> types;
  AppendArray(chunk.type(), types);
  types.erase(std::unique(types.begin(), types.end()), types.end());
  for (const int32_t type : types) {
    const auto entry = std::ranges::find(physics.type_softenings(), type, &v1::TypeSoftening::type);
    if (entry != physics.type_softenings().end()) {
      if (entry->softening() > 0) continue;
      RETURN_IF_ERROR(Unsoftened(physics, absl::StrCat("type ", type, " has")));
    } else if (physics.softening() == 0) {
      return FieldError(field, absl::StrCat("has nothing for the bodies of type ", type,
                                            "; add that type, or set --softening for the rest"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSoftenings(const v1::Physics& physics, const v1::Bodies& chunk) {
  if (chunk.has_softening()) return CheckOwn(physics, chunk.softening());
  if (!physics.type_softenings().empty()) return CheckByType(physics, chunk);
  return physics.softening() > 0 ? absl::OkStatus() : Unsoftened(physics, "the bodies have");
}

}  // namespace orrery::api
