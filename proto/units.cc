#include "proto/units.h"

namespace orrery {

std::optional<PhysicalUnits> SizesOf(v1::Units units) {
  constexpr double kGadgetLength = 3.085678e19;
  switch (units) {
    case v1::UNITS_SI:
      return PhysicalUnits{1, 1, 1};
    case v1::UNITS_AU_YR_MSUN:
      return PhysicalUnits{kAstronomicalUnit, kYear, kSolarMass};
    case v1::UNITS_AU_DAY_MSUN:
      return PhysicalUnits{kAstronomicalUnit, kDay, kSolarMass};
    case v1::UNITS_PC_MYR_MSUN:
      return PhysicalUnits{kParsec, 1e6 * kYear, kSolarMass};
    case v1::UNITS_PC_KMS_MSUN:
      return PhysicalUnits{kParsec, kParsec / 1000, kSolarMass};
    case v1::UNITS_GADGET:
      return PhysicalUnits{kGadgetLength, kGadgetLength / 1000, 1.989e40};
    default:
      return std::nullopt;
  }
}

double GravitationalConstantIn(v1::Units units) {
  // GADGET's files were made with its own, older G.
  if (units == v1::UNITS_GADGET) return 43007.1;
  const std::optional<PhysicalUnits> sizes = SizesOf(units);
  if (!sizes) return 1;
  const double speed = sizes->metres / sizes->seconds;
  return kGravitationalConstant * sizes->kilograms / (sizes->metres * speed * speed);
}

}  // namespace orrery
