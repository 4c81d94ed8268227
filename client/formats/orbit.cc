// Formulae from Murray and Dermott, Solar System Dynamics, chapter 2, arranged so that nothing
// cancels near e = 1.
#include "client/formats/orbit.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/text_fields.h"

namespace orrery::formats {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kDegree = kPi / 180;
constexpr double kRounding = std::numeric_limits<double>::epsilon();

// By Element: our own name, then others in lower case and without punctuation.
constexpr const char* kElementNames[kElements][2] = {
    {"a", "sma axis semimajor semimajoraxis"},
    {"period", "p per porb orbitalperiod"},
    {"q", "rp rperi periapsisdistance pericentredistance pericenterdistance periheliondistance"},
    {"e", "ec ecc eccentricity"},
    {"inc", "i in incl inclination"},
    {"node", "om raan lan capom bigomega longnode ascendingnode longitudeofascendingnode Ω"},
    {"periapsis",
     "w argp aop peri argperi argperiapsis argumentofperiapsis argumentofpericentre "
     "argumentofpericenter argumentofperihelion ω"},
    {"pomega", "varpi longperi longitudeofperiapsis longitudeofperihelion ϖ"},
    {"mean_anomaly", "ma manom meananom meananomaly"},
    {"true_anomaly", "f nu ta trueanom trueanomaly ν"},
    {"mean_longitude", "l lambda meanlong meanlongitude λ"},
};

using Triple = std::array<double, 3>;

double DotProduct(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
double Length(const Triple& a) { return std::hypot(a[0], a[1], a[2]); }
Triple CrossProduct(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// Turns (x, y) by an angle, exactly so at right angles.
void Turn(double degrees, double& x, double& y) {
  int quarters = 0;
  const double rest = std::remquo(degrees, 90, &quarters) * kDegree;
  double cosine = std::cos(rest);
  double sine = std::sin(rest);
  for (int turn = 0; turn < (quarters & 3); ++turn) cosine = -std::exchange(sine, cosine);
  const double turned = cosine * x - sine * y;
  y = sine * x + cosine * y;
  x = turned;
}

double FullCircle(double radians) {
  const double degrees = std::remainder(radians / kDegree, 360);
  return degrees >= 0 ? degrees + 0.0 : degrees + 360 < 360 ? degrees + 360 : 0;
}

// Kepler's equation: E - e sin E, or e sinh E - E.
double MeanAnomaly(double anomaly, double e) {
  double excess = e < 1 ? anomaly - std::sin(anomaly) : std::sinh(anomaly) - anomaly;
  if (std::abs(anomaly) < 0.5) {
    const double square = e < 1 ? -anomaly * anomaly : anomaly * anomaly;
    double series = 1;
    for (int n = 17; n > 3; n -= 2) series = 1 + series * square / (n * (n - 1));
    excess = series * anomaly * anomaly * anomaly / 6;
  }
  return std::abs(1 - e) * anomaly + e * excess;
}

// The equation is convex, so Newton's method falls steadily from any upper bound of the root.
double SolveKepler(double mean, double e) {
  const double size = std::abs(mean);
  double anomaly = e < 1 ? std::min({kPi, size + e, size / (1 - e)}) : std::asinh(size / (e - 1));
  if (e > 0.5) anomaly = std::min(anomaly, std::cbrt(12 * size / e));
  for (;;) {
    const double half = e < 1 ? std::sin(anomaly / 2) : std::sinh(anomaly / 2);
    const double next =
        anomaly - (MeanAnomaly(anomaly, e) - size) / (std::abs(1 - e) + 2 * e * half * half);
    if (!(next < anomaly)) return std::copysign(anomaly, mean);
    anomaly = next;
  }
}

template <typename... Parts>
absl::Status BadOrbit(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::StatusOr<double> PericentreDistance(const Orbit& orbit, double e, double gm) {
  if (e < 0) return BadOrbit("e = ", e, " is negative; a circle has e = 0");
  if (const double q = orbit[Element::kPericentreDistance]; !std::isnan(q)) {
    if (q <= 0) return BadOrbit("the pericentre distance q = ", q, " must be positive");
    return q;
  }
  if (e == 1) {
    return BadOrbit("e = 1 is a parabola, which has no axis or period; give its pericentre ",
                    "distance in a column q, and its true anomaly");
  }
  if (const double period = orbit[Element::kPeriod]; !std::isnan(period)) {
    if (e > 1) {
      return BadOrbit("e = ", e, " is unbound, and has no period; give a negative axis in a ",
                      "column a, or the pericentre distance in a column q");
    }
    if (period <= 0) return BadOrbit("the period ", period, " must be positive");
    return std::cbrt(gm * std::pow(period / (2 * kPi), 2)) * (1 - e);
  }
  const double a = orbit[Element::kAxis];
  if (e > 1 && a > 0) {
    return BadOrbit("e = ", e, " is unbound, but a = ", a, " is positive; write a = ", -a,
                    " for a hyperbola, or an e below 1 for an ellipse");
  }
  if (e < 1 && a < 0) {
    return BadOrbit("e = ", e, " is bound, but a = ", a, " is negative; write a = ", -a,
                    " for an ellipse, or an e above 1 for a hyperbola");
  }
  if (!(std::abs(a) > 0)) {
    return BadOrbit("a is 0, which is no orbit; only a system's first body, its centre, has none");
  }
  return a * (1 - e);
}

// With the pericentre on the x axis.
absl::StatusOr<PhaseVector> AtTrueAnomaly(double degrees, double q, double e, double gm) {
  double cosine = 1;
  double sine = 0;
  Turn(degrees, cosine, sine);
  if (1 + e * cosine <= 0) {
    return BadOrbit("an orbit of e = ", e, " never reaches the true anomaly ", degrees,
                    "; give one within ", std::acos(-1 / e) / kDegree, " degrees of 0");
  }
  const double p = q * (1 + e);
  const double r = p / (1 + e * cosine);
  const double speed = std::sqrt(gm / p);
  return PhaseVector{r * cosine, r * sine, 0, -speed * sine, speed * (e + cosine), 0};
}

absl::StatusOr<PhaseVector> AtMeanAnomaly(double degrees, double q, double e, double gm) {
  if (degrees == 0 || e == 0) return AtTrueAnomaly(degrees, q, e, gm);
  if (e == 1) return BadOrbit("a parabola has no mean anomaly; give the true anomaly");
  const bool bound = e < 1;
  const double anomaly = SolveKepler((bound ? std::remainder(degrees, 360) : degrees) * kDegree, e);
  const double sine = bound ? std::sin(anomaly) : std::sinh(anomaly);
  const double cosine = bound ? std::cos(anomaly) : std::cosh(anomaly);
  const double half = bound ? std::sin(anomaly / 2) : std::sinh(anomaly / 2);
  const double axis = q / std::abs(1 - e);
  const double p = q * (1 + e);
  const double back = 2 * axis * half * half;
  const double r = q + e * back;
  return PhaseVector{q - back,
                     std::sqrt(axis * p) * sine,
                     0,
                     -std::sqrt(gm * axis) * sine / r,
                     std::sqrt(gm * p) * cosine / r,
                     0};
}

}  // namespace

Element Family(Element element) {
  if (element <= Element::kPericentreDistance) return Element::kAxis;
  if (element >= Element::kMeanAnomaly) return Element::kMeanAnomaly;
  return element == Element::kPeriapsisLongitude ? Element::kPeriapsis : element;
}

std::optional<Element> FindElement(std::string_view name) {
  std::string key(name);
  std::erase_if(key, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  if (key == "Omega") return Element::kNode;
  if (key == "omega") return Element::kPeriapsis;
  if (key == "M") return Element::kMeanAnomaly;
  absl::AsciiStrToLower(&key);
  for (int element = 0; element < kElements; ++element) {
    if (key == kElementNames[element][0] || IsListed(kElementNames[element][1], key)) {
      return static_cast<Element>(element);
    }
  }
  return std::nullopt;
}

const char* ElementName(Element element) { return kElementNames[static_cast<int>(element)][0]; }

void Orbit::Set(Element element, double value) {
  for (int other = 0; other < kElements; ++other) {
    if (Family(static_cast<Element>(other)) == Family(element)) values_[other] = NAN;
  }
  values_[static_cast<int>(element)] = value;
}

absl::StatusOr<PhaseVector> ToPhase(const Orbit& orbit, double gm) {
  const auto given = [&](Element element) { return orbit.Has(element) ? orbit[element] : 0; };
  const double e = given(Element::kEccentricity);
  ASSIGN_OR_RETURN(const double q, PericentreDistance(orbit, e, gm));
  const double node = given(Element::kNode);
  const double periapsis = orbit.Has(Element::kPeriapsisLongitude)
                               ? orbit[Element::kPeriapsisLongitude] - node
                               : given(Element::kPeriapsis);
  const double mean = orbit.Has(Element::kMeanLongitude)
                          ? orbit[Element::kMeanLongitude] - node - periapsis
                          : given(Element::kMeanAnomaly);
  ASSIGN_OR_RETURN(PhaseVector phase, orbit.Has(Element::kTrueAnomaly)
                                          ? AtTrueAnomaly(orbit[Element::kTrueAnomaly], q, e, gm)
                                          : AtMeanAnomaly(mean, q, e, gm));
  for (const int x : {0, 3}) {
    Turn(periapsis, phase[x], phase[x + 1]);
    Turn(given(Element::kInclination), phase[x + 1], phase[x + 2]);
    Turn(node, phase[x], phase[x + 1]);
  }
  if (!std::ranges::all_of(phase, [](double value) { return std::isfinite(value); })) {
    return BadOrbit("these elements give a position or speed beyond float64; check their units");
  }
  return phase;
}

Orbit ToOrbit(const PhaseVector& phase, double gm) {
  const Triple position = {phase[0], phase[1], phase[2]};
  const Triple velocity = {phase[3], phase[4], phase[5]};
  const double r = Length(position);
  Orbit orbit;
  if (r == 0) return orbit;
  Triple pole = CrossProduct(position, velocity);
  double h = Length(pole);
  if (h <= 4 * kRounding * r * Length(velocity)) {  // A straight fall lies in many planes.
    h = 0;
    pole = CrossProduct(position, {-position[1], position[0], 0});
    if (Length(pole) == 0) pole = {0, -1, 0};
  }
  const double tilt = std::hypot(pole[0], pole[1]);
  const Triple node = tilt > 0 ? Triple{-pole[1] / tilt, pole[0] / tilt, 0} : Triple{1, 0, 0};
  const double latitude = std::atan2(DotProduct(position, CrossProduct(pole, node)) / Length(pole),
                                     DotProduct(position, node));

  const double p = h * h / gm;
  const double outward = DotProduct(position, velocity);
  const double e_cosine = p / r - 1;
  const double e_sine = outward * h / (gm * r);
  double e = std::hypot(e_cosine, e_sine);
  if (e < 16 * kRounding) e = 0;
  const double true_anomaly = e == 0 ? latitude : std::atan2(e_sine, e_cosine);
  const double binding = 2 - r * DotProduct(velocity, velocity) / gm;
  double a = r / (binding == 0 ? kRounding : binding);
  e = a > 0 ? std::min(e, 1 - kRounding) : std::max(e, 1 + kRounding);
  // Near the pericentre of a long orbit, a (1 - e) matters more than the energy's last bits.
  if (e > 0.5 && r * r < std::abs(a) * p) a = p / ((1 - e) * (1 + e));

  double anomaly = 0;
  if (e < 0.5) {
    anomaly = std::atan2(std::sqrt(1 - e * e) * std::sin(true_anomaly), e + std::cos(true_anomaly));
  } else {
    const double scaled = outward / std::sqrt(gm * std::abs(a));
    anomaly = e < 1 ? std::atan2(scaled, 1 - r / a) : std::asinh(scaled / e);
  }
  orbit.Set(Element::kAxis, a);
  orbit.Set(Element::kEccentricity, e);
  orbit.Set(Element::kInclination, std::atan2(tilt, pole[2]) / kDegree);
  orbit.Set(Element::kNode, FullCircle(std::atan2(node[1], node[0])));
  orbit.Set(Element::kPeriapsis, FullCircle(latitude - true_anomaly));
  orbit.Set(Element::kMeanAnomaly, MeanAnomaly(anomaly, e) / kDegree + 0.0);
  return orbit;
}

}  // namespace orrery::formats
