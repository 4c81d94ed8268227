#include "server/physics/models/spheres.h"

#include <algorithm>

#include "server/physics/models/portable.h"

namespace orrery::physics {
namespace {

// Within each radius, in any unit.
std::vector<double> MassesWithin(const std::vector<DensityAt>& profile) {
  const auto [r0, density0] = profile[0];
  const double slope = (profile[1].density / density0 - 1) / (profile[1].radius / r0 - 1);
  std::vector<double> masses = {density0 * r0 * r0 * r0 / (3 + slope)};
  for (size_t k = 1; k < profile.size(); ++k) {
    const auto [a, inner] = profile[k - 1];
    const auto [b, outer] = profile[k];
    masses.push_back(masses.back() + (inner * a * a + outer * b * b) / 2 * (b - a));
  }
  return masses;
}

// King's density at the depth w, but for a factor: the series of
// e^w erf(sqrt w) - sqrt(4 w / pi) (1 + 2 w / 3), in which nothing cancels.
double KingDensity(double w) {
  if (w <= 0) return 0;
  double sum = 0;
  double term = w * w * std::sqrt(w);
  for (int odd = 7; term > 1e-17 * sum; odd += 2) {
    sum += term;
    term *= 2 * w / odd;
  }
  return sum;
}

}  // namespace

ModelTable IsotropicSphere(const std::vector<DensityAt>& profile, double mass,
                           const std::function<double(double)>& further_mass) {
  const std::vector<double> masses = MassesWithin(profile);
  const int last = static_cast<int>(profile.size()) - 1;
  ModelTable table(profile.size());
  std::vector<double> slopes(last);  // Of the density against the depth.
  double outer_pull = 0;
  for (int k = last; k >= 0; --k) {
    const double r = profile[k].radius;
    const double share = masses[k] / masses[last];
    const double pull = (mass * share + (further_mass ? further_mass(r) : 0)) / (r * r);
    table[k] = {r, k > 0 ? share : 0, 0, 0};
    if (k < last) {
      const double rise = (pull + outer_pull) / 2 * (profile[k + 1].radius - r);
      const double depth = table[k][kSphereDepth] = table[k + 1][kSphereDepth] + rise;
      slopes[k] = (profile[k].density - profile[k + 1].density) / rise;
      // Eddington's formula, integrated once: the integral of slope / sqrt(depth - P) over P.
      double states = 0;
      double root = 0;
      for (int j = k; j < last; ++j) {
        const double next_root = std::sqrt(depth - table[j + 1][kSphereDepth]);
        states += slopes[j] * (next_root - root);
        root = next_root;
      }
      table[k][kSphereStates] = std::max(states, table[k + 1][kSphereStates]);
    }
    outer_pull = pull;
  }
  return table;
}

std::vector<DensityAt> HernquistProfile(double taper, double edge) {
  std::vector<DensityAt> profile;
  for (double r = 1e-5; r < edge; r *= 1.02) {
    const double fading = PortableExp(-(r / taper) * (r / taper));
    profile.push_back({r, fading / (r * (1 + r) * (1 + r) * (1 + r))});
  }
  return profile;
}

// Hernquist 1990, ApJ 356, 359.
ModelTable HernquistSphere() {
  // The rest lies beyond 198 scale lengths, and would move the centre of mass far from the cusp.
  constexpr double kDrawnShare = 0.99;
  ModelTable table = IsotropicSphere(HernquistProfile(INFINITY, 1e5), 1);
  for (auto& row : table) row[kSphereMass] /= kDrawnShare;
  return table;
}

// King 1966, AJ 71, 64: Poisson's equation in King radii, by the midpoint rule.
ModelTable KingSphere(double w0) {
  constexpr int kStepsARow = 8;
  constexpr double kGrowth = 0.01 / kStepsARow;
  const double central = KingDensity(w0);
  std::vector<DensityAt> profile;
  double r = 1e-3;
  double w = w0 - 1.5 * r * r;
  double slope = -3 * r;
  const auto curvature = [&](double at, double depth, double rate) {
    return -9 * KingDensity(depth) / central - 2 * rate / at;
  };
  for (int step = 0; w > 0; ++step) {
    if (step % kStepsARow == 0) profile.push_back({r, KingDensity(w)});
    const double h = kGrowth * r;
    const double middle_slope = slope + h / 2 * curvature(r, w, slope);
    slope += h * curvature(r + h / 2, w + h / 2 * slope, middle_slope);
    w += h * middle_slope;
    r += h;
  }
  profile.push_back({r, 0});
  // The half-mass radius is then near 1, where the shells that weigh a model are finest.
  for (DensityAt& at : profile) at.radius *= 6 / r;
  return IsotropicSphere(profile, 1);
}

}  // namespace orrery::physics
