// The sampling is that of Aarseth, Henon and Wielen 1974, A&A 37, 183, put so that it needs only
// + - * / and sqrt, which round alike everywhere.
#include "server/physics/plummer.h"

#include <Random123/philox.h>

#include <algorithm>

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

// The rest of the mass lies beyond 39 scale radii, and is left out.
constexpr double kMassFraction = 0.999;
// Up to here the potential energy is summed by pairs; beyond, shells are good to about 0.2%.
constexpr size_t kPairSumBodies = 4096;

// Uniform in [0, 1): a function of the seed, the body and how many came before.
class BodyRandom {
 public:
  BodyRandom(uint64_t seed, uint64_t body) : key_{{seed}}, counter_{{body, 0}} {}

  double operator()() {
    ++counter_[1];
    return static_cast<double>(r123::Philox2x64()(counter_, key_)[0] >> 11) * 0x1p-53;
  }

 private:
  r123::Philox2x64::key_type key_;
  r123::Philox2x64::ctr_type counter_;
};

Vector Direction(BodyRandom& random) {
  while (true) {
    const Vector v = {2 * random() - 1, 2 * random() - 1, 2 * random() - 1};
    if (const double length = Length(v); length > 0 && length < 1) return (1 / length) * v;
  }
}

// The mass within r is s^3, with s = r / sqrt(1 + r^2); and the largest of three uniform numbers
// is distributed as a cube root is.
double Radius(BodyRandom& random) {
  while (true) {
    const double s = std::max({random(), random(), random()});
    if (s * s * s < kMassFraction) return s / std::sqrt(1 - s * s);
  }
}

// The share q of the escape speed has the density q^2 (1 - q^2)^(7/2), which stays under 0.1.
double Speed(double radius, BodyRandom& random) {
  while (true) {
    const double q = random();
    const double rest = 1 - q * q;
    if (0.1 * random() < q * q * rest * rest * rest * std::sqrt(rest)) {
      return q * std::sqrt(2 / std::sqrt(1 + radius * radius));
    }
  }
}

// The sum of 1 / r over pairs.
double InverseDistances(const std::vector<Vector>& positions) {
  double sum = 0;
  if (positions.size() <= kPairSumBodies) {
    for (size_t i = 0; i < positions.size(); ++i) {
      for (size_t j = 0; j < i; ++j) sum += 1 / Length(positions[i] - positions[j]);
    }
    return sum;
  }
  // Averaged over directions, a pair's 1 / r is that of the outer body.
  struct Shell {
    double bodies = 0;
    double inverse_radii = 0;
  };
  std::vector<Shell> shells(4096);
  for (const Vector& x : positions) {
    const double radius = Length(x);
    Shell& shell = shells[static_cast<size_t>(radius / (1 + radius) * 4096)];
    ++shell.bodies;
    shell.inverse_radii += 1 / radius;
  }
  for (double inside = 0; const Shell& shell : shells) {
    sum += (inside + (shell.bodies - 1) / 2) * shell.inverse_radii;
    inside += shell.bodies;
  }
  return sum;
}

void Centre(std::vector<Vector>& vectors) {
  Vector sum = {};
  for (const Vector& v : vectors) sum = sum + v;
  const Vector mean = (1 / static_cast<double>(vectors.size())) * sum;
  for (Vector& v : vectors) v = v - mean;
}

}  // namespace

absl::StatusOr<Bodies> MakePlummer(int64_t count, uint64_t seed,
                                   const std::function<absl::Status()>& pause) {
  constexpr int64_t kBodiesBetweenPauses = 1 << 16;
  const double mass = 1 / static_cast<double>(count);
  Bodies bodies = {.mass = std::vector<double>(count, mass)};
  auto& [positions, velocities] = bodies.motion;
  positions.reserve(count);
  velocities.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    if (i % kBodiesBetweenPauses == 0) RETURN_IF_ERROR(pause());
    BodyRandom random(seed, i);
    const double radius = Radius(random);
    const double speed = Speed(radius, random);
    positions.push_back(radius * Direction(random));
    velocities.push_back(speed * Direction(random));
  }
  const double binding = mass * mass * InverseDistances(positions);
  Centre(positions);
  Centre(velocities);
  if (count == 1) return bodies;

  double kinetic = 0;
  for (const Vector& v : velocities) kinetic += mass * Dot(v, v) / 2;
  for (Vector& x : positions) x = (binding / 0.5) * x;
  for (Vector& v : velocities) v = std::sqrt(0.25 / kinetic) * v;
  return bodies;
}

}  // namespace orrery::physics
