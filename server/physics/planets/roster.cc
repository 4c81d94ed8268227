#include "server/physics/planets/roster.h"

#include <algorithm>
#include <limits>

#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

// An orbit that dives is left to radau when it does.
double PericentreStep(const Vector& x, const Vector& v, double gm) {
  constexpr double kRadians = 0.2;
  constexpr double kDeepestDive = 0.02;
  const double r = Length(x);
  const double semi_latus = std::max(0.0, Dot(x, x) * Dot(v, v) - Dot(x, v) * Dot(x, v)) / gm;
  const double eccentricity = std::sqrt(std::max(0.0, 1 + semi_latus * (Dot(v, v) / gm - 2 / r)));
  const double pericentre = semi_latus / (1 + eccentricity);
  return kRadians * std::max(kDeepestDive * r * std::sqrt(r / gm),
                             pericentre * std::sqrt(pericentre / (gm * (1 + eccentricity))));
}

}  // namespace

void OrderMembers(BodiesView bodies, double gravity, bool mapping, std::span<int32_t> members) {
  if (members.empty()) return;
  const auto heaviest =
      std::ranges::max_element(members, {}, [&](int i) { return bodies.mass[i]; });
  std::rotate(members.begin(), heaviest, heaviest + 1);
  const int centre = members[0];
  if (!mapping || bodies.mass[centre] == 0) return;
  std::ranges::sort(members.subspan(1), {}, [&](int i) {
    const Vector v = bodies.motion.velocity[i] - bodies.motion.velocity[centre];
    const double r = Length(bodies.motion.position[i] - bodies.motion.position[centre]);
    const double inverse_axis =
        2 / r - Dot(v, v) / (gravity * (bodies.mass[centre] + bodies.mass[i]));
    return std::pair(std::isnan(inverse_axis) ? 0 : -inverse_axis, i);
  });
}

double ChooseMapStep(BodiesView bodies, double gravity, std::span<const int32_t> members,
                     std::span<const int32_t> particles) {
  const std::vector<Vector>& position = bodies.motion.position;
  const std::vector<Vector>& velocity = bodies.motion.velocity;
  double step = std::numeric_limits<double>::infinity();
  const int centre = members[0];
  double mass = bodies.mass[centre];
  Vector inner_x = position[centre];
  Vector inner_v = velocity[centre];
  for (const int i : members.subspan(1)) {
    const Vector x = position[i] - inner_x;
    const Vector v = velocity[i] - inner_v;
    mass += bodies.mass[i];
    step = std::min(step, PericentreStep(x, v, gravity * mass));
    inner_x = inner_x + bodies.mass[i] / mass * x;
    inner_v = inner_v + bodies.mass[i] / mass * v;
  }
  std::vector<double> steps;
  for (const int i : particles) {
    const double own =
        PericentreStep(position[i] - position[centre], velocity[i] - velocity[centre],
                       gravity * bodies.mass[centre]);
    if (own > 0) steps.push_back(own);
  }
  return steps.empty() ? step : std::min(step, Percentile(std::move(steps), 0.1));
}

}  // namespace orrery::physics
