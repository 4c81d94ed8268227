// One Kepler orbit, as elements and as a relative position and velocity.
#ifndef ORRERY_CLIENT_FORMATS_ORBIT_H_
#define ORRERY_CLIENT_FORMATS_ORBIT_H_

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace orrery::formats {

// Those on one line are rivals: each says what the others do.
enum class Element {
  // clang-format off
  kAxis, kPeriod, kPericentreDistance,
  kEccentricity,
  kInclination,
  kNode,
  kPeriapsis, kPeriapsisLongitude,
  kMeanAnomaly, kTrueAnomaly, kMeanLongitude,
  // clang-format on
};
inline constexpr int kElements = 11;

// The first of its rivals.
Element Family(Element element);
inline bool IsAngle(Element element) { return element >= Element::kInclination; }

// By any of its usual names. Letter case counts only in Omega, omega and M.
std::optional<Element> FindElement(std::string_view name);
const char* ElementName(Element element);

// Angles are in degrees, so that 90 and 180 are exact. An element that is not given reads as NaN,
// and counts as 0. An unbound orbit has a negative axis, and the mean anomaly e sinh H - H.
class Orbit {
 public:
  Orbit() { values_.fill(NAN); }

  double operator[](Element element) const { return values_[static_cast<int>(element)]; }
  bool Has(Element element) const { return !std::isnan((*this)[element]); }
  // Forgets its rivals.
  void Set(Element element, double value);

 private:
  std::array<double, kElements> values_;
};

// x, y, z, vx, vy, vz.
using PhaseVector = std::array<double, 6>;

// `gm` is G times the sum of both masses, and positive. An error says what is wrong with the
// elements and what to give instead, and reads well after the body's name and a colon.
absl::StatusOr<PhaseVector> ToPhase(const Orbit& orbit, double gm);

// Gives the axis, the eccentricity, the inclination, and the node and periapsis from 0 to 360. The
// mean anomaly of a bound orbit is from -180 to 180. An orbit in the reference plane has its node
// at 0, and a circle its periapsis. A parabola or a straight fall becomes the nearest orbit that
// has such elements. At distance 0 there are none.
Orbit ToOrbit(const PhaseVector& phase, double gm);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_ORBIT_H_
