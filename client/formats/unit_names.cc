#include "client/formats/unit_names.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

constexpr const char* kSolar = "msun msol mo msolar";
constexpr double kSunGrams = 1.3271244e23 / 6.6743e-11;
constexpr double kAuCm = 1.495978707e13;
constexpr double kParsecCm = 3.0856775814913673e18;
constexpr double kYearSeconds = 365.25 * 86400;
constexpr UnitSystem kUnitSystems[] = {
    {"nbody", 1, {"nbody", "nbody", "nbody", "nbody"}},
    {"si", 6.6743e-11, {"kg", "m", "ms ms1", "s sec"}, UnitSizes{100, 1000, 100}},
    {"au/yr/Msun",
     39.47692640889763,
     {kSolar, "au", "auyr auyear", "yr year years"},
     UnitSizes{kAuCm, kSunGrams, kAuCm / kYearSeconds}},
    {"au/day/Msun",
     0.0002959122081920778,
     {kSolar, "au", "auday aud", "d day days"},
     UnitSizes{kAuCm, kSunGrams, kAuCm / 86400}},
    {"pc/Myr/Msun",
     0.004498502151469552,
     {kSolar, "pc", "pcmyr", "myr"},
     UnitSizes{kParsecCm, kSunGrams, kParsecCm / (1e6 * kYearSeconds)}},
    {"pc/km/s/Msun",
     0.004300917270036279,
     {kSolar, "pc", "kms kms1", ""},
     UnitSizes{kParsecCm, kSunGrams, 1e5}},
    {"gadget",
     43007.1,
     {"1e10msun 1010msun", "kpc", "kms kms1", ""},
     UnitSizes{3.085678e21, 1.989e43, 1e5}},
};
constexpr const char* kOtherUnits =
    "g mearth me mjup mj cm km mpc rsun rearth rjup cms h hr hours gyr au3day2 km3s2 m3s2";

}  // namespace

std::span<const UnitSystem> UnitSystems() { return kUnitSystems; }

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

const UnitSystem* MatchUnits(const UnitSizes& sizes, double tolerance) {
  for (const UnitSystem& system : kUnitSystems) {
    const auto near = [&](double UnitSizes::*size) {
      return system.sizes && std::abs(sizes.*size / (*system.sizes).*size - 1) <= tolerance;
    };
    if (near(&UnitSizes::centimetres) && near(&UnitSizes::grams) &&
        near(&UnitSizes::centimetres_per_second)) {
      return &system;
    }
  }
  return nullptr;
}

std::string FormatUnitSizes(const UnitSizes& sizes) {
  std::string text;
  for (const double size : {sizes.centimetres, sizes.grams, sizes.centimetres_per_second}) {
    if (!text.empty()) text += ' ';
    AppendNumber(size, text);
  }
  return text;
}

std::optional<UnitSizes> ParseUnitSizes(const std::string& text) {
  std::vector<double> sizes;
  for (const std::string_view field : SplitFields(text, kBlanks)) {
    sizes.push_back(NumberReader(DecimalMark::kPoint).Parse(field, 1).value_or(0));
    if (!std::isfinite(sizes.back()) || sizes.back() <= 0) return std::nullopt;
  }
  if (sizes.size() != 3) return std::nullopt;
  return UnitSizes{sizes[0], sizes[1], sizes[2]};
}

std::string DescribeUnitSizes(const UnitSizes& sizes) {
  return absl::StrCat(sizes.centimetres, " cm, ", sizes.grams, " g, ", sizes.centimetres_per_second,
                      " cm/s");
}

bool Contradicts(const UnitSystem& system, Dimension dimension, const std::string& unit) {
  const auto uses = [&](const UnitSystem& one) {
    return IsListed(one.spellings[static_cast<int>(dimension)], unit);
  };
  return !unit.empty() && !uses(system) &&
         (IsListed(kOtherUnits, unit) || std::ranges::any_of(kUnitSystems, uses));
}

std::string UnitsHeading(const std::string& units) { return absl::StrCat("G[", units, "]"); }

}  // namespace orrery::formats
