#include "server/physics/scales.h"

#include <algorithm>
#include <numeric>

#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

// Bodies beyond this many median radii do not move the centre.
constexpr double kCoreRadii = 16;

}  // namespace

double PowerOfTwoBelow(double value) {
  return std::isnormal(value) ? std::ldexp(1.0, std::ilogb(value)) : 1;
}

Scales MeasureScales(BodiesView bodies, double softening) {
  const std::vector<Vector>& positions = bodies.motion.position;
  Scales scales;
  for (int axis = 0; axis < 3; ++axis) {
    scales.centre[axis] = SampleMedian(positions, [&](const Vector& x) { return x[axis]; });
  }
  const auto distance = [&](const Vector& x) {
    const Vector d = x - scales.centre;
    return std::max({std::abs(d[0]), std::abs(d[1]), std::abs(d[2])});
  };
  double radius = SampleMedian(positions, distance);
  if (radius == 0) {
    for (const Vector& x : positions) radius = std::max(radius, distance(x));
  }
  scales.length = PowerOfTwoBelow(std::max(radius / 2, softening));
  scales.mass = PowerOfTwoBelow(2 * std::accumulate(bodies.mass.begin(), bodies.mass.end(), 0.0));

  Vector momentum = {};
  double core_mass = 0;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (distance(positions[i]) > kCoreRadii * radius) continue;
    const double mass = bodies.mass[i] / scales.mass;
    momentum = momentum + mass * bodies.motion.velocity[i];
    core_mass += mass;
  }
  if (std::isnormal(core_mass)) scales.centre_velocity = (1 / core_mass) * momentum;
  return scales;
}

KernelUnits UnitsAt(double time, const Scales& scales, const Gravity& gravity) {
  const double softening = gravity.softening / scales.length;
  const double potential = gravity.constant * (scales.mass / scales.length);
  KernelUnits units = {.centre = scales.centre + time * scales.centre_velocity,
                       .per_length = 1 / scales.length,
                       .per_mass = 1 / scales.mass,
                       .softening2 = softening * softening,
                       .acceleration = potential / scales.length,
                       .potential = -potential,
                       .softening2_float = static_cast<float>(softening * softening)};
  // On a grid, so that the last bit of `time` does not reach the forces.
  const double grid = scales.length / 8;
  for (double& coordinate : units.centre) coordinate -= std::remainder(coordinate, grid);
  return units;
}

}  // namespace orrery::physics
