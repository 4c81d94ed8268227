// Systems that are hard for a tree, for tests and benchmarks. All have G = M = 1 and are at rest.
#ifndef ORRERY_TESTS_SYSTEMS_H_
#define ORRERY_TESTS_SYSTEMS_H_

#include <algorithm>
#include <numbers>
#include <random>
#include <string>

#include "server/physics/bodies.h"

namespace orrery::physics {

class SystemMaker {
 public:
  explicit SystemMaker(unsigned seed = 1) : random_(seed) {}

  // An unknown name gives the cube. The spheres are not cut off at any radius.
  Bodies Make(const std::string& name, int count) {
    Bodies bodies = {std::vector(count, 1.0 / count), {{}, std::vector<Vector>(count)}};
    std::vector<Vector>& x = bodies.motion.position;
    x.reserve(count);
    const auto place = Placer(name);
    for (int i = 0; i < count; ++i) x.push_back((this->*place)());
    for (int i = 0; name == "even_line" && i < count; ++i) x[i] = 2.0 * i / count * kAlong;
    if (name == "point") std::fill_n(x.begin(), std::min(10000, count / 2), Vector{0.3, 0.1, -0.2});
    if (name == "far_body") x[count / 3] = {6e8, -8e8, 1e8};
    if (name == "heavy_body") bodies.mass[count / 3] *= 1e9;
    return bodies;
  }

 private:
  static constexpr Vector kAlong = {0.6, 0.64, -0.48};

  using Place = Vector (SystemMaker::*)();

  static Place Placer(const std::string& name) {
    if (name == "hernquist") return &SystemMaker::Hernquist;
    if (name == "disc") return &SystemMaker::DiscWithBulge;
    if (name == "clumps") return &SystemMaker::Clumps;
    if (name == "line") return &SystemMaker::Line;
    const bool sphere = name == "plummer" || name == "point" || name.ends_with("_body");
    return sphere ? &SystemMaker::Plummer : &SystemMaker::Cube;
  }

  double Uniform() { return (static_cast<double>(random_() >> 11) + 0.5) * 0x1p-53; }

  Vector Ring(double radius, double height) {
    const double angle = 2 * std::numbers::pi * Uniform();
    return {radius * std::cos(angle), radius * std::sin(angle), height};
  }

  Vector Direction() {
    const double z = 2 * Uniform() - 1;
    return Ring(std::sqrt(1 - z * z), z);
  }

  Vector Cube() { return {2 * Uniform() - 1, 2 * Uniform() - 1, 2 * Uniform() - 1}; }

  Vector Plummer() {
    const double radius = 1 / std::sqrt(std::pow(Uniform(), -2.0 / 3) - 1);
    return radius * Direction();
  }

  Vector Hernquist() {
    const double root = std::sqrt(Uniform());
    return root / (1 - root) * Direction();
  }

  Vector DiscWithBulge() {
    if (Uniform() < 0.25) return 0.1 * Hernquist();
    const double radius = -std::log(Uniform() * Uniform());
    return Ring(radius, 0.02 * std::atanh(2 * Uniform() - 1));
  }

  Vector Clumps() {
    const Vector centre = Uniform() < 0.4 ? Vector{1e6, 3e5, -2e5} : Vector{};
    return centre + Plummer();
  }

  Vector Line() { return (2 * Uniform() - 1) * kAlong; }

  std::mt19937_64 random_;
};

}  // namespace orrery::physics

#endif  // ORRERY_TESTS_SYSTEMS_H_
