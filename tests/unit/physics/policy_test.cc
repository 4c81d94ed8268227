// The parts that need no device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "server/physics/timeline.h"
#include "server/worker/shares.h"

namespace orrery {
namespace {

using physics::Timeline;
using testing::DoubleNear;
using testing::ElementsAre;
using worker::Shares;

TEST(Timeline, LeavesNoSliverAndShortensTheLastStep) {
  EXPECT_EQ(Timeline(0, 0.3, 0.1, 0).steps(), 3);
  EXPECT_EQ(Timeline(0, 0.3, 0.1, 0).Length(2), 0.1);
  EXPECT_EQ(Timeline(0, 1, 0.333333333333, 0).steps(), 3);
  EXPECT_EQ(Timeline(0, 1, 0.3, 0).steps(), 4);
  EXPECT_NEAR(Timeline(0, 1, 0.3, 0).Length(3), 0.1, 1e-15);
  EXPECT_EQ(Timeline(0, 1, 1e30, 0).Length(0), 1);
}

TEST(Timeline, PutsRoundFramesOnSteps) {
  const Timeline timeline(0, 10, 0.001, 0);
  for (int frame = 0; frame <= 1000; ++frame) {
    EXPECT_FALSE(timeline.Divide(frame, 1000).between_steps);
    EXPECT_EQ(timeline.Divide(frame, 1000).step, 10 * frame);
  }
}

TEST(Timeline, PutsEveryFrameInsideItsStep) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(0.001, 3);
  for (int trial = 0; trial < 500; ++trial) {
    const double start = trial % 2 * uniform(random);
    const double end = start + uniform(random);
    const Timeline timeline(start, end, uniform(random) / 10, 0);
    const int frames = 1 + static_cast<int>(random() % 50);
    for (int frame = 1; frame < frames; ++frame) {
      const Timeline::Moment moment = timeline.Divide(frame, frames);
      ASSERT_LE(timeline.Time(moment.step), moment.time);
      ASSERT_GT(timeline.Time(moment.step + 1), moment.time);
    }
    EXPECT_EQ(timeline.Divide(frames, frames).time, end);
  }
}

// Members of true speeds, in evaluations a second, whose exchange takes `overhead` seconds.
void Play(Shares& shares, int rounds, const std::vector<double>& speeds, double overhead) {
  for (int k = 0; k < rounds; ++k) {
    if (shares.values()[0] == 1) {
      shares.PassAlone();
      continue;
    }
    Shares::Round round = {.shares = shares.values()};
    for (size_t rank = 0; rank < speeds.size(); ++rank) {
      round.seconds.push_back(round.shares[rank] / speeds[rank]);
    }
    round.total_seconds = *std::ranges::max_element(round.seconds) + overhead;
    shares.Learn(round);
  }
}

TEST(Shares, FollowTheTrueSpeedsAsTheyChange) {
  Shares shares = Shares::Adaptive({1e9, 1e9, 1e9}, 3e4, 9e8);
  Play(shares, 30, {6, 3, 1}, 1e-3);
  EXPECT_THAT(shares.values(),
              ElementsAre(DoubleNear(0.6, 0.01), DoubleNear(0.3, 0.01), DoubleNear(0.1, 0.01)));
  Play(shares, 30, {4, 3, 3}, 1e-3);
  EXPECT_THAT(shares.values(),
              ElementsAre(DoubleNear(0.4, 0.01), DoubleNear(0.3, 0.01), DoubleNear(0.3, 0.01)));
}

TEST(Shares, LeaveOutADeviceThatCannotPayForTheExchange) {
  EXPECT_THAT(Shares::Adaptive({3e12, 1e11}, 16384, 0x1p28).values(), ElementsAre(1, 0));
  EXPECT_GT(Shares::Adaptive({3e12, 1e11}, 1e6, 1e12).values()[1], 0.03);
}

TEST(Shares, BenchADeviceThatSlowsTheJobAndTryItAgain) {
  Shares shares = Shares::Adaptive({1e9, 1e8}, 3e4, 9e8);
  Play(shares, 30, {10, 1}, 0.05);
  EXPECT_THAT(shares.values(), ElementsAre(1, 0));
  Play(shares, 300, {10, 1}, 1e-3);
  EXPECT_NEAR(shares.values()[1], 1.0 / 11, 0.01);
}

TEST(Shares, SetByHandStay) {
  Shares shares = Shares::Fixed({3, 1});
  Play(shares, 30, {1, 100}, 5);
  EXPECT_THAT(shares.values(), ElementsAre(DoubleNear(0.75, 1e-15), DoubleNear(0.25, 1e-15)));
}

}  // namespace
}  // namespace orrery
