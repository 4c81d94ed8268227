#include "server/physics/models/galaxy.h"

#include <algorithm>

#include "server/physics/models/portable.h"
#include "server/physics/models/spheres.h"

namespace orrery::physics {
namespace {

constexpr int32_t kHaloType = 1;
constexpr int32_t kDiscType = 2;

// In the halo's scale length.
constexpr double kHaloTaper = 8;
constexpr double kDiscMass = 0.05;
constexpr double kDiscLength = 0.2;
constexpr double kDiscHeight = 0.03;
constexpr int kEdgeLengths = 10;
constexpr int kDiscRows = 101;

// The columns of the disc's table.
enum DiscRow { kDiscRotation, kDiscDispersion, kDiscAzimuthalDispersion, kDiscFlatness };

double SurfaceDensity(double radius) {
  return kDiscMass / (2 * std::numbers::pi * kDiscLength * kDiscLength) *
         PortableExp(-radius / kDiscLength);
}

double DiscMassWithin(double radius) {
  const double x = radius / kDiscLength;
  return kDiscMass * (1 - (1 + x) * PortableExp(-x));
}

// The disc's own pull on its plane at each radius, summed over rings about the point that is
// pulled. Both sums that are even in a logarithm converge geometrically.
std::vector<double> DiscPulls(const std::vector<double>& radii) {
  constexpr double kRingStep = 0.06;
  constexpr double kHeightStep = 0.3;
  constexpr int kAngles = 48;
  std::array<double, kAngles> cosines = {};
  for (int k = 0; k < kAngles; ++k) cosines[k] = CosineOfDegrees((k + 0.5) * 180 / kAngles);
  std::vector<double> pulls(radii.size());
  for (double s = 1e-3; s < 25 * kDiscLength; s *= PortableExp(kRingStep)) {
    double column = 0;  // The pull along the plane of a column of unit mass, from s away.
    for (double z = 1e-7; z < 10 * kDiscHeight; z *= PortableExp(kHeightStep)) {
      const double e = PortableExp(-2 * z / kDiscHeight);
      const double share = 4 * e / ((1 + e) * (1 + e)) * z * kHeightStep / kDiscHeight;
      column += share * s / ((s * s + z * z) * std::sqrt(s * s + z * z));
    }
    const double weight = column * s * s * kRingStep * 2 * std::numbers::pi / kAngles;
    for (size_t row = 0; row < radii.size(); ++row) {
      const double r = radii[row];
      for (const double cosine : cosines) {
        pulls[row] +=
            weight * cosine * SurfaceDensity(std::sqrt(r * r + s * s - 2 * r * s * cosine));
      }
    }
  }
  return pulls;
}

double HaloMassWithin(const ModelTable& halo, double radius) {
  const auto above = std::ranges::upper_bound(halo, radius, {},
                                              [](const auto& row) { return row[kSphereRadius]; });
  const auto& [r0, share0, depth0, states0] = above[-1];
  const auto& [r1, share1, depth1, states1] = above[0];
  return (1 - kDiscMass) * (share0 + (share1 - share0) * (radius - r0) / (r1 - r0));
}

// Moments from the Jeans equations and the epicyclic approximation (Hernquist 1993, ApJS 86, 389),
// with equal radial and vertical dispersions (Springel, Di Matteo and Hernquist 2005, MNRAS 361,
// 776).
ModelTable DiscTable(const ModelTable& halo) {
  constexpr double kSpacing = kEdgeLengths * kDiscLength / (kDiscRows - 1);
  constexpr double kMeanHeight2 =
      std::numbers::pi * std::numbers::pi / 12 * kDiscHeight * kDiscHeight;
  std::vector<double> radii(kDiscRows);
  for (int k = 0; k < kDiscRows; ++k) radii[k] = k * kSpacing;
  const auto slope = [](const std::vector<double>& values, int k) {  // Of an even function.
    const int next = std::min(k + 1, kDiscRows - 1);
    return (values[next] - values[std::abs(k - 1)]) / ((next - k + 1) * kSpacing);
  };

  // Squares of the circular speed, the disc's part of it, and the dispersion.
  std::vector<double> circular(kDiscRows);
  std::vector<double> own = DiscPulls(radii);
  std::vector<double> dispersion(kDiscRows);
  for (int k = 0; k < kDiscRows; ++k) own[k] *= radii[k];
  for (int k = 0; k < kDiscRows; ++k) {
    const auto halo_tide = [&](double height2) {
      const double r = std::sqrt(radii[k] * radii[k] + height2);
      return HaloMassWithin(halo, r) / (r * r * r);
    };
    circular[k] = own[k] + halo_tide(kMeanHeight2) * radii[k] * radii[k];
    // The work across the plane is weighted by z^2, and <z^4> is 4.2 <z^2>^2.
    const int off_axis = std::max(k, 1);
    const double tide = halo_tide(4.2 * kMeanHeight2) - slope(own, off_axis) / radii[off_axis];
    dispersion[k] = std::numbers::pi * SurfaceDensity(radii[k]) * kDiscHeight + tide * kMeanHeight2;
  }

  ModelTable table(kDiscRows);
  for (int k = 0; k < kDiscRows; ++k) {
    const double r = radii[k];
    const double epicycle = k > 0 ? 0.5 + r * slope(circular, k) / (4 * circular[k]) : 1;
    const double rotation2 =
        circular[k] + dispersion[k] * (1 - epicycle - r / kDiscLength) + r * slope(dispersion, k);
    table[k][kDiscRotation] = std::sqrt(std::max(0.0, rotation2));
    table[k][kDiscDispersion] = std::sqrt(dispersion[k]);
    table[k][kDiscAzimuthalDispersion] = std::sqrt(epicycle * dispersion[k]);
    table[k][kDiscFlatness] = kDiscHeight / kDiscLength;
  }
  return table;
}

// `whole` places a galaxy whose bodies have that mass in all.
void AddGalaxy(int count, const Placement& whole, std::vector<Component>& components) {
  static const auto* const kHalo = new ModelTable(
      IsotropicSphere(HernquistProfile(kHaloTaper, 4 * kHaloTaper), 1 - kDiscMass, DiscMassWithin));
  static const auto* const kDisc = new ModelTable(DiscTable(*kHalo));
  Component halo = {{"models/isotropic.cl"}, count - count / 3, *kHalo, whole, kHaloType};
  Component disc = {
      {"models/disc.cl", {{"EDGE_LENGTHS", kEdgeLengths}}}, count / 3, *kDisc, whole, kDiscType};
  halo.placement.mass *= (1 - kDiscMass) / halo.count;
  disc.placement.mass *= kDiscMass / disc.count;
  disc.placement.length *= kDiscLength;
  components.push_back(std::move(halo));
  components.push_back(std::move(disc));
}

}  // namespace

std::vector<Component> Galaxy(int count) {
  std::vector<Component> components;
  AddGalaxy(count, {}, components);
  return components;
}

std::vector<Component> TwoGalaxies(int count, const GalaxyOrbit& orbit) {
  const double ratio = orbit.mass_ratio;
  const double r = orbit.separation;
  // The second as the first sees it: on a parabola that turns about +z.
  const Vector offset = {r, 0, 0};
  const Vector motion = {-std::sqrt(2 * (r - orbit.pericentre)) / r,
                         std::sqrt(2 * orbit.pericentre) / r, 0};
  const auto place = [&](double mass, double length, double lever) {
    return Placement{.mass = mass,
                     .length = length,
                     .speed = std::sqrt(mass / length),
                     .position = lever * offset,
                     .velocity = lever * motion};
  };
  const double share = ratio / (1 + ratio);
  Placement second = place(share, std::sqrt(ratio), 1 - share);  // Of the same surface density.
  second.cosine = CosineOfDegrees(orbit.inclination);
  second.sine = CosineOfDegrees(orbit.inclination - 90);
  const int second_count = std::clamp(static_cast<int>(std::lround(share * count)), 3, count - 3);
  std::vector<Component> components;
  AddGalaxy(count - second_count, place(1 - share, 1, -share), components);
  AddGalaxy(second_count, second, components);
  return components;
}

}  // namespace orrery::physics
