#include "client/formats/unit_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/text_fields.h"

namespace orrery::formats {
namespace {

constexpr const char* kSolar = "msun msol mo msolar";
constexpr UnitSystem kUnitSystems[] = {
    {"nbody", 1, {"nbody", "nbody", "nbody", "nbody"}},
    {"si", 6.6743e-11, {"kg", "m", "ms ms1", "s sec"}},
    {"au/yr/Msun", 39.47692640889763, {kSolar, "au", "auyr auyear", "yr year years"}},
    {"au/day/Msun", 0.0002959122081920778, {kSolar, "au", "auday aud", "d day days"}},
    {"pc/Myr/Msun", 0.004498502151469552, {kSolar, "pc", "pcmyr", "myr"}},
    {"pc/km/s/Msun", 0.004300917270036279, {kSolar, "pc", "kms kms1", ""}},
    {"gadget", 43007.1, {"1e10msun 1010msun", "kpc", "kms kms1", ""}},
};
constexpr const char* kOtherUnits =
    "g mearth me mjup mj cm km mpc rsun rearth rjup cms h hr hours gyr au3day2 km3s2 m3s2";

std::string Letters(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(std::string(name));
  std::erase_if(letters, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  return letters;
}

bool HasWord(const char* words, const std::string& word) {
  return absl::StrContains(absl::StrCat(" ", words, " "), absl::StrCat(" ", word, " "));
}

}  // namespace

absl::StatusOr<const UnitSystem*> FindUnits(std::string_view name) {
  const std::string wanted = Letters(name);
  std::vector<std::string> names;
  for (const UnitSystem& system : kUnitSystems) {
    const std::string letters = Letters(system.name);
    if (wanted == letters || wanted == "units" + letters) return &system;
    names.emplace_back(system.name);
  }
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " is not offered; choose from ",
                                                 absl::StrJoin(names, ", "),
                                                 ", or give G in your own units with --G"));
}

bool Contradicts(const UnitSystem& system, Dimension dimension, const std::string& unit) {
  const auto uses = [&](const UnitSystem& one) {
    return HasWord(one.spellings[static_cast<int>(dimension)], unit);
  };
  return !unit.empty() && !uses(system) &&
         (HasWord(kOtherUnits, unit) || std::ranges::any_of(kUnitSystems, uses));
}

std::string UnitsHeading(const std::string& units) { return absl::StrCat("G[", units, "]"); }

}  // namespace orrery::formats
