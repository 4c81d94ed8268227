// Each kernel of the direct sum, whatever the device is: on a CPU the GPU's run in portable form.
#include <algorithm>

#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

constexpr int kCount = 777;  // No multiple of any tile.

enum class Kernel { kVectors, kLanes, kGeneralConvoy, kSpreadConvoy };

class DirectSolverTest : public testing::TestWithParam<std::tuple<Kernel, Precision>> {
 protected:
  void SetUp() override {
    if (!lanes() && !TheDevice().info().is_cpu) GTEST_SKIP() << "the vector kernel is for CPUs";
  }

  static Kernel kernel() { return std::get<0>(GetParam()); }
  static bool lanes() { return kernel() != Kernel::kVectors; }
  static bool convoy() { return kernel() >= Kernel::kGeneralConvoy; }
  static Precision precision() { return std::get<1>(GetParam()); }

  static std::unique_ptr<DivisibleSolver> Solver(Rig& rig) {
    Tuning tuning = DefaultTuning(!lanes(), precision(), rig.state->count);
    if (lanes()) tuning.span = 160;  // Several blocks a work-group, as in a large system.
    return Must(MakeDirectSolver(*rig.state, precision(), tuning));
  }

  static std::vector<Field> Evaluate(const Bodies& bodies, Gravity gravity = {},
                                     bool with_potential = true, double speed = 1e10) {
    Rig rig(bodies, gravity, speed);
    Convoy alone(TheDevice(), kernel() == Kernel::kSpreadConvoy ? Convoy::Kind::kSpread
                                                                : Convoy::Kind::kGeneral);
    EXPECT_EQ(convoy() ? MakeConvoyStepper(*rig.state, kLeapfrog, precision(), alone)->Evaluate(0)
                       : Solver(rig)->Evaluate({.with_potential = with_potential}),
              absl::OkStatus());
    return rig.ReadField();
  }

  // The `special` bodies each meet the bound of the 99th percentile. So do all others, but that in
  // the GPU's quick way rounded positions can put 2 * 2 sqrt(3) * 2^-24 * 48 = 2e-5 on one pair.
  static void ExpectAccurate(const Bodies& bodies, Gravity gravity = {},
                             const std::vector<int>& special = {}) {
    const bool mixed = precision() == Precision::kMixed;
    const double bound = mixed ? 1e-5 : 1e-12;
    const std::vector<Field> field = Evaluate(bodies, gravity);
    std::vector<double> errors;
    for (size_t i = 0; i < field.size(); ++i) {
      const Field exact = ExactField(bodies, i, gravity);
      const double miss = Length(field[i].acceleration - exact.acceleration);
      errors.push_back(miss == 0 ? 0 : miss / Length(exact.acceleration));
      ASSERT_LE(errors[i], mixed && lanes() ? 2e-5 : bound) << "body " << i;
      ASSERT_LE(std::abs(field[i].potential - exact.potential),
                (mixed ? 2e-6 : 1e-14) * -exact.potential)
          << "body " << i;
    }
    for (const int i : special) EXPECT_LE(errors[i], bound) << "body " << i;
    std::ranges::sort(errors);
    EXPECT_LE(errors[errors.size() / 2], mixed ? 5e-7 : 1e-14);
    EXPECT_LE(errors[errors.size() * 99 / 100], bound);
  }

  static void ExpectSameAccelerations(const std::vector<Field>& a, const std::vector<Field>& b) {
    for (size_t i = 0; i < a.size(); ++i) ASSERT_EQ(a[i].acceleration, b[i].acceleration) << i;
  }
};

TEST_P(DirectSolverTest, SumsAnyCountWithOrWithoutSoftening) {
  for (const int count : {1, 2, 31, 33, 128, 129, 256, 257, 511, kCount}) {
    SCOPED_TRACE(count);
    ExpectAccurate(Cluster(count));
    ExpectAccurate(Cluster(count), {.softening = 0.05});
  }
}

TEST_P(DirectSolverTest, TakesAnyUnitsAndOrigin) {
  Bodies stars = Cluster(kCount);
  for (double& mass : stars.mass) mass *= 2e33;
  for (Vector& x : stars.motion.position) x = 3e16 * (x + Vector{1e6, -2e6, 0});
  ExpectAccurate(stars, {.constant = 6.674e-11, .softening = 1e14});

  Bodies dust = Cluster(kCount);
  for (double& mass : dust.mass) mass *= 1e-45;
  for (Vector& x : dust.motion.position) x = 1e-40 * x;
  ExpectAccurate(dust);
}

TEST_P(DirectSolverTest, TakesAnyMassRatio) {
  for (const double factor : {1e12, 1e-12, 1e40, 1e-40, 0.0}) {
    SCOPED_TRACE(factor);
    Bodies bodies = Cluster(kCount);
    bodies.mass[5] *= factor;
    ExpectAccurate(bodies, {}, {5});
    for (int i = 0; i < kCount; i += 2) bodies.mass[i] *= factor;
    ExpectAccurate(bodies);
  }
}

// Each of the disc's pulls is about half a last bit of the star's.
TEST_P(DirectSolverTest, SumsALightDiscAroundAStar) {
  const int large = precision() == Precision::kMixed ? 5000 : 300;
  for (const auto& [count, mass] :
       {std::pair(1000, 5e-8), {1000, 7e-8}, {1000, 1e-7}, {large, 5e-8}}) {
    SCOPED_TRACE(testing::Message() << count << " of " << mass);
    Bodies bodies = Cluster(count);
    for (int i = 0; i < count; ++i) {
      Vector& x = bodies.motion.position[i];
      const double radius = i == 0 ? 0 : 1 + 0.2 * i / count;
      x = radius / std::hypot(x[0], x[1]) * Vector{x[0], x[1], 1e-3 * x[2]};
      bodies.mass[i] = i == 0 ? 1 : mass;
    }
    ExpectAccurate(bodies);
  }
}

TEST_P(DirectSolverTest, SumsEqualMasses) {
  for (const int count : {512, kCount}) {
    Bodies bodies = Cluster(count);
    std::ranges::fill(bodies.mass, 3e-7);
    std::vector<Vector>& x = bodies.motion.position;
    x[400] = x[20] + Vector{1e-3, 0, 0};
    x[500] = x[200] + Vector{0, 1e-8, 0};
    x[7] = {1e4, 0, 0};
    for (const double softening : {0.0, 0.03}) {
      ExpectAccurate(bodies, {.softening = softening}, {7, 20, 200, 400, 500});
    }
  }
}

TEST_P(DirectSolverTest, ResolvesClosePairsWhereverTheyLie) {
  // In one block, in one tile, and in different tiles; and one pair far out.
  const std::pair<int, int> pairs[] = {{3, 4}, {10, 90}, {20, 700}, {300, 776}};
  for (const double separation : {3e-2, 1e-2, 1e-3, 5e-5, 1e-6, 1e-9, 1e-13}) {
    SCOPED_TRACE(separation);
    Bodies bodies = Cluster(kCount);
    std::vector<Vector>& x = bodies.motion.position;
    x[300] = {41.3, 7.7, -30.1};
    for (const auto& [i, j] : pairs) x[j] = x[i] + separation * Vector{0.6, 0, -0.8};
    for (const double softening : {0.0, 1e-3, 0.03}) {
      ExpectAccurate(bodies, {.softening = softening}, {3, 4, 10, 90, 20, 700, 300, 776});
    }
  }
}

// Neighbours in one work-group need float64 for no source, for a few, or for too many to pick out.
TEST_P(DirectSolverTest, ResolvesARowOfBodiesInKnotsOfAnySize) {
  Bodies bodies = Cluster(1300);
  std::vector<Vector>& x = bodies.motion.position;
  std::vector<int> knotted;
  for (int i = 0, partner = 1299; i < 40; ++i) {
    for (int k = 0; k < i * i % 13; ++k, partner -= 5) x[partner] = x[i] + 1e-5 * x[partner];
    knotted.push_back(i);
  }
  ExpectAccurate(bodies, {}, knotted);
}

TEST_P(DirectSolverTest, KeepsFarBodiesAndFarClumps) {
  for (const double distance : {30.0, 1e3, 1e9, 1e25}) {
    SCOPED_TRACE(distance);
    Bodies bodies = Cluster(kCount);
    std::vector<Vector>& x = bodies.motion.position;
    x[1] = {0, distance, 0};
    x[600] = {-distance, 0, distance};
    ExpectAccurate(bodies, {}, {1, 600});
    if (distance > 1e9) continue;
    for (int i = 0; i < kCount; i += 3) x[i][0] += distance;
    ExpectAccurate(bodies);
  }
}

TEST_P(DirectSolverTest, SumsRandomHierarchies) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> exponent(-1, 1);
    Bodies bodies = Cluster(200 + static_cast<int>(random() % 300), seed);
    std::vector<Vector>& x = bodies.motion.position;
    for (size_t i = 1; i < x.size(); ++i) {
      bodies.mass[i] *= std::pow(10, 2.0 * seed * exponent(random));
      x[i] = x[random() % i] + std::pow(10, 0.7 * seed * exponent(random)) * x[i];
    }
    ExpectAccurate(bodies);
  }
}

TEST_P(DirectSolverTest, CoincidentBodiesNeedSofteningUnlessMassless) {
  Bodies bodies = Cluster(kCount);
  bodies.motion.position[500] = bodies.motion.position[7];
  ExpectAccurate(bodies, {.softening = 0.01});
  const std::vector<Field> field = Evaluate(bodies);
  for (int i = 0; i < kCount; ++i) EXPECT_EQ(IsFinite(field[i].acceleration), i != 7 && i != 500);
  bodies.mass[7] = bodies.mass[500] = 0;
  ExpectAccurate(bodies);
}

// The kernels whose work is cut into launches and shares.
using SweepTest = DirectSolverTest;

TEST_P(SweepTest, NeitherPotentialNorLaunchSizeChangesABit) {
  Bodies bodies = Cluster(kCount);
  bodies.motion.position[9] = bodies.motion.position[400] + Vector{1e-5, 0, 0};
  for (int i = 0; i < 40; ++i) bodies.motion.position[i + 50][1] += 1e7;
  const std::vector<Field> whole = Evaluate(bodies);
  ExpectSameAccelerations(whole, Evaluate(bodies, {}, false));
  ExpectSameAccelerations(whole, Evaluate(bodies, {}, true, 1));
}

TEST_P(SweepTest, SharedWorkGivesTheBitsOfOneDevice) {
  Bodies bodies = Cluster(kCount);
  bodies.motion.position[776] = bodies.motion.position[600] + Vector{1e-12, 0, 0};
  const Evaluation evaluation = {.with_potential = true};
  Rig leading(bodies);
  Rig following(bodies);
  const auto leader = Solver(leading);
  const auto follower = Solver(following);
  std::vector<std::byte> sums(DirectSumBytes(kCount, precision()));
  for (const double place : {0.0, 0.4, 0.85, 1.0}) {
    const double cut = leader->Snap(place);
    ASSERT_OK(leader->Accumulate(evaluation, 0, cut));
    ASSERT_OK(follower->Accumulate(evaluation, cut, 1));
    ASSERT_OK(follower->TakeSums(cut, 1, sums));
    ASSERT_OK(leader->AddSums(cut, 1, sums));
    ASSERT_OK(leader->Finish(evaluation));
    EXPECT_TRUE(SameBits(leading.ReadField(), Evaluate(bodies)));
  }
  EXPECT_DOUBLE_EQ(leading.throttle.interactions() + following.throttle.interactions(),
                   4.0 * kCount * kCount);
}

// Small enough for Oclgrind, under which tests/e2e/test_oclgrind.py runs it. The close pair needs
// the repair.
TEST_P(SweepTest, EverySumKernelRuns) {
  Bodies bodies = Cluster(300);
  bodies.motion.position[299] = bodies.motion.position[200] + Vector{1e-12, 0, 0};
  const Evaluation evaluation = {.with_potential = true};
  Rig rig(bodies);
  const auto solver = Solver(rig);
  std::vector<std::byte> sums(DirectSumBytes(rig.state->count, precision()));
  const double cut = solver->Snap(0.9);
  ASSERT_OK(solver->Accumulate(evaluation, cut, 1));
  ASSERT_OK(solver->TakeSums(cut, 1, sums));
  ASSERT_OK(solver->Accumulate(evaluation, 0, cut));
  ASSERT_OK(solver->AddSums(cut, 1, sums));
  ASSERT_OK(solver->Finish(evaluation));
  const std::vector<Field> field = rig.ReadField();
  for (size_t i = 0; i < field.size(); ++i) {
    const Vector exact = ExactField(bodies, i, {}).acceleration;
    ASSERT_LE(Length(field[i].acceleration - exact), 2e-5 * Length(exact)) << i;
  }
  ExpectSameAccelerations(field, Evaluate(bodies, {}, false));
}

std::string NameOf(const testing::TestParamInfo<DirectSolverTest::ParamType>& info) {
  const std::array<std::string, 4> names = {"Vectors", "Lanes", "GeneralConvoy", "SpreadConvoy"};
  const auto [kernel, precision] = info.param;
  return names[static_cast<int>(kernel)] + (precision == Precision::kMixed ? "Mixed" : "Double");
}

INSTANTIATE_TEST_SUITE_P(Kernels, DirectSolverTest,
                         testing::Combine(testing::Values(Kernel::kVectors, Kernel::kLanes,
                                                          Kernel::kGeneralConvoy),
                                          testing::Values(Precision::kMixed, Precision::kDouble)),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(Packable, DirectSolverTest,
                         testing::Values(std::tuple(Kernel::kSpreadConvoy, Precision::kMixed)),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(Kernels, SweepTest,
                         testing::Combine(testing::Values(Kernel::kVectors, Kernel::kLanes),
                                          testing::Values(Precision::kMixed, Precision::kDouble)),
                         NameOf);

}  // namespace
}  // namespace orrery::physics
