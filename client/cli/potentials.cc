#include "client/cli/potentials.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/names.h"
#include "client/cli/values.h"
#include "client/formats/text_fields.h"

namespace orrery::cli {
namespace {

constexpr std::array<const char*, 3> kPotentialKeys = {"mass", "a", "b"};

// How many of those keys a shape takes.
int CountKeys(v1::PotentialKind kind) {
  if (kind == v1::POTENTIAL_KIND_MILKY_WAY) return 0;
  if (kind == v1::POTENTIAL_KIND_POINT_MASS) return 1;
  return kind == v1::POTENTIAL_KIND_MIYAMOTO_NAGAI ? 3 : 2;
}

std::string Spell(v1::PotentialKind kind, const std::array<std::string, 3>& values) {
  std::string text = Dashed(Name(kind));
  for (int key = 0; key < CountKeys(kind); ++key) {
    absl::StrAppend(&text, key == 0 ? ":" : ",", kPotentialKeys[key], "=", values[key]);
  }
  return text;
}

absl::Status ParsePotential(const std::string& text, v1::ExternalPotential& potential) {
  const std::pair<std::string, std::string> halves = absl::StrSplit(text, absl::MaxSplits(':', 1));
  ASSIGN_OR_RETURN(const auto kind, ParseName<v1::PotentialKind>(halves.first));
  const auto refuse = [&](const std::string& problem) {
    return absl::InvalidArgumentError(
        absl::StrCat(formats::Quote(text), " ", problem, "; write ", Spell(kind, {"M", "A", "B"})));
  };
  std::array<double, 3> values = {};
  for (const absl::string_view entry : absl::StrSplit(halves.second, ',', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> sides =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(sides.first));
    if (name == "m") name = "mass";
    const auto key = std::ranges::find(kPotentialKeys, name) - kPotentialKeys.begin();
    if (key >= CountKeys(kind)) return refuse("takes no " + formats::Quote(name));
    if (values[key] != 0) return refuse(absl::StrCat("gives ", name, " twice"));
    values[key] = ParseReal(sides.second).value_or(0);
    if (values[key] <= 0) return refuse("needs a positive number for " + name);
  }
  for (int key = 0; key < CountKeys(kind); ++key) {
    if (values[key] == 0) return refuse(absl::StrCat("lacks ", kPotentialKeys[key]));
  }
  potential.set_kind(kind);
  potential.set_mass(values[0]);
  potential.set_scale_length(values[1]);
  potential.set_scale_height(values[2]);
  return absl::OkStatus();
}

}  // namespace

absl::Status AddPotentials(const std::string& text, v1::Physics& physics) {
  for (const absl::string_view one : absl::StrSplit(text, ';')) {
    RETURN_IF_ERROR(ParsePotential(std::string(one), *physics.add_external_potentials()));
  }
  return absl::OkStatus();
}

std::string DescribePotential(const v1::ExternalPotential& potential) {
  return Spell(potential.kind(),
               {FormatExact(potential.mass()), FormatExact(potential.scale_length()),
                FormatExact(potential.scale_height())});
}

std::string DescribePotentials(const v1::Physics& physics) {
  if (physics.external_potentials().empty()) return "none";
  return absl::StrJoin(physics.external_potentials(), " + ",
                       [](std::string* text, const auto& one) { *text += DescribePotential(one); });
}

}  // namespace orrery::cli
