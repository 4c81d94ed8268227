#include "server/physics/round_planner.h"

#include <gtest/gtest.h>

namespace orrery::physics {
namespace {

class RoundPlannerTest : public testing::Test {
 protected:
  using Kind = RoundPlanner::Kind;

  RoundPlanner::Round Plan(int systems, int bodies, Precision precision = Precision::kMixed) {
    return planner_.Plan({precision, systems, bodies}, 1.2e11);
  }

  opencl::DeviceInfo card_ = {
      .compute_units = 132, .max_group_size = 1024, .local_bytes = 48 << 10, .nvidia_ptx = true};
  RoundPlanner planner_ = {card_, std::nullopt};
};

TEST_F(RoundPlannerTest, CompanyNeverLeadsToAKernelWithOtherBits) {
  for (const bool nvidia : {true, false}) {
    card_.nvidia_ptx = nvidia;
    for (const int bodies : {129, 256, 700, 1024, 1025, 2048, 2049}) {
      for (int systems = 1; systems <= 600; ++systems) {
        const RoundPlanner::Round round = Plan(systems, bodies);
        ASSERT_EQ(round.kind == Kind::kGeneral, bodies > (nvidia ? 2048 : 1024));
        ASSERT_TRUE(round.systems >= 1 && round.systems <= systems && round.evaluations >= 1);
        ASSERT_EQ(Plan(systems, bodies, Precision::kDouble).kind, Kind::kGeneral);
      }
    }
  }
}

TEST_F(RoundPlannerTest, PacksWhatFillsTheDeviceEvenly) {
  EXPECT_EQ(Plan(60, 1024).kind, Kind::kSpread);
  EXPECT_EQ(Plan(150, 256).kind, Kind::kSpread);
  for (const auto& [waiting, bodies, taken] : {std::tuple(100, 1024, 100),
                                               {200, 1024, 128},
                                               {500, 1024, 256},
                                               {320, 2048, 128},
                                               {220, 256, 220}}) {
    const RoundPlanner::Round round = Plan(waiting, bodies);
    EXPECT_EQ(round.kind, Kind::kPacked) << waiting;
    EXPECT_EQ(round.systems, taken) << waiting;
  }
}

// One system that needs float64 throughout is 50 times as slow as the other 255.
TEST_F(RoundPlannerTest, OneSlowSystemCostsItsCompanyLittle) {
  const auto rate = [&](double slowness) {
    double seconds = 0;
    double evaluations = 0;
    while (seconds < 200) {
      const RoundPlanner::Round round = Plan(256, 1024);
      const double each =
          round.kind == Kind::kPacked ? 130e-6 * slowness : 0.8e-6 * (255 + slowness);
      planner_.Waited(each * round.evaluations);
      seconds += each * round.evaluations;
      evaluations += round.evaluations;
    }
    return evaluations / seconds;
  };
  EXPECT_GT(rate(50), 0.9 / (0.8e-6 * 305));
  EXPECT_GT(rate(1), 0.9 / 130e-6);  // It has left.
}

}  // namespace
}  // namespace orrery::physics
