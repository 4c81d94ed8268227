#include "client/formats/orbit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "client/formats/grid.h"

namespace orrery::formats {
namespace {

Orbit MakeOrbit(std::initializer_list<std::pair<Element, double>> values) {
  Orbit orbit;
  for (const auto& [element, value] : values) orbit.Set(element, value);
  return orbit;
}

// The larger of the relative distances in position and in velocity.
double Mismatch(const PhaseVector& a, const PhaseVector& b) {
  const auto part = [&](int x) {
    return std::hypot(a[x] - b[x], a[x + 1] - b[x + 1], a[x + 2] - b[x + 2]) /
           std::hypot(a[x], a[x + 1], a[x + 2]);
  };
  return std::max(part(0), part(3));
}

double RoundTripError(const PhaseVector& phase, double gm) {
  return Mismatch(phase, ToPhase(ToOrbit(phase, gm), gm).value());
}

TEST(Orbit, AnyStateComesBackFromItsElements) {
  std::mt19937_64 random(3);
  std::normal_distribution normal;
  for (int round = 0; round < 20000; ++round) {
    const double length = std::exp(10 * normal(random));
    const double speed = std::exp(10 * normal(random));
    PhaseVector phase;
    for (int i = 0; i < 6; ++i) phase[i] = normal(random) * (i < 3 ? length : speed);
    const double gm = length * speed * speed * std::exp(normal(random));
    // One bit of e is that much of 1 - e.
    const double e = ToOrbit(phase, gm)[Element::kEccentricity];
    ASSERT_LT(RoundTripError(phase, gm), 1e-14 * (e + 1 / std::abs(1 - e))) << round;
  }
}

TEST(Orbit, CirclesPlanesAndNearParabolasComeBack) {
  for (const double e :
       {0.0, 1e-15, 1e-9, 0.5, 1 - 1e-6, 1 - 1e-13, 1.0, 1 + 1e-13, 1 + 1e-6, 50.0}) {
    for (const double inclination : {0.0, 1e-12, 90.0, 180 - 1e-12, 180.0}) {
      for (const double anomaly : {0.0, 1e-7, -35.0, 90.0}) {
        const Orbit orbit = MakeOrbit({{Element::kPericentreDistance, 0.7},
                                       {Element::kEccentricity, e},
                                       {Element::kInclination, inclination},
                                       {Element::kNode, 200},
                                       {Element::kPeriapsis, 33},
                                       {Element::kTrueAnomaly, anomaly}});
        EXPECT_LT(RoundTripError(ToPhase(orbit, 3).value(), 3), 3e-14)
            << e << " " << inclination << " " << anomaly;
      }
    }
  }
}

TEST(Orbit, AFlatCircleHasOnlyAnAnomaly) {
  for (const double inclination : {0, 180}) {
    const PhaseVector phase = *ToPhase(MakeOrbit({{Element::kAxis, 2},
                                                  {Element::kInclination, inclination},
                                                  {Element::kPeriapsis, 30},
                                                  {Element::kMeanAnomaly, 40}}),
                                       5);
    EXPECT_EQ(phase[2], 0);
    EXPECT_EQ(phase[5], 0);
    const Orbit back = ToOrbit(phase, 5);
    EXPECT_EQ(back[Element::kEccentricity], 0);
    EXPECT_EQ(back[Element::kInclination], inclination);
    EXPECT_EQ(back[Element::kNode], 0);
    EXPECT_EQ(back[Element::kPeriapsis], 0);
    EXPECT_NEAR(back[Element::kMeanAnomaly], 70, 1e-13);
  }
}

// The nearest e to 1 leaves a sideways speed of about the root of its last bit.
TEST(Orbit, AStraightFallHasElementsToo) {
  for (const PhaseVector& phase : {PhaseVector{1, 0, 0, -0.5, 0, 0}, PhaseVector{0, 0, 2, 0, 0, 3},
                                   PhaseVector{1, 2, 3, 0.1, 0.2, 0.3}}) {
    EXPECT_LT(RoundTripError(phase, 1), 1e-7);
  }
}

TEST(Grid, HasTheValuesAskedForAndTheSameBitsInAnyRange) {
  const Grid grid = Grid::Parse({"1.a=1:100:3:log", "0.m=1,2", "1.Omega=-0.3:0.1:5"}).value();
  ASSERT_EQ(grid.size(), 30);
  EXPECT_THAT(grid.Names(), testing::ElementsAre("1.a", "0.mass", "1.node"));
  EXPECT_THAT((std::array{grid.Value(0, 18), grid.Value(1, 18), grid.Value(2, 18)}),
              testing::ElementsAre(10, 2, 0));
  const Reading base = {
      .snapshot = {.mass = {1, 0}, .position = {0, 0, 0, 1, 0, 0}, .velocity = {0, 0, 0, 0, 1, 0}}};
  const Snapshot one = grid.Expand(base, 18, 19).value();
  EXPECT_EQ(one, Select(grid.Expand(base, 0, 30).value(), std::array<int64_t, 2>{36, 37}));
  EXPECT_EQ(one.position[3], 10);
  EXPECT_DOUBLE_EQ(one.velocity[4], std::sqrt(0.2));
}

}  // namespace
}  // namespace orrery::formats
