// The named systems of units, for client and server alike.
#ifndef ORRERY_PROTO_UNITS_H_
#define ORRERY_PROTO_UNITS_H_

#include <optional>

#include "orrery/v1/physics.pb.h"

namespace orrery {

// In SI. The sun's G M is the IAU's nominal one, which is known far better than G or M.
inline constexpr double kGravitationalConstant = 6.6743e-11;
inline constexpr double kSpeedOfLight = 299792458;
inline constexpr double kSolarMass = 1.3271244e20 / kGravitationalConstant;
inline constexpr double kAstronomicalUnit = 149597870700;
inline constexpr double kParsec = 3.0856775814913673e16;
inline constexpr double kDay = 86400;
inline constexpr double kYear = 365.25 * kDay;

struct PhysicalUnits {
  double metres;
  double seconds;
  double kilograms;
};

// None for N-body units and unnamed ones.
std::optional<PhysicalUnits> SizesOf(v1::Units units);

// 1 where the units have no sizes.
double GravitationalConstantIn(v1::Units units);

}  // namespace orrery

#endif  // ORRERY_PROTO_UNITS_H_
