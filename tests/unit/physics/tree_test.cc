// The tree's kernels in both their forms. How well it meets an accuracy is tested end to end.
#include <algorithm>
#include <numeric>

#include "server/opencl/nap.h"
#include "server/physics/force_error.h"
#include "server/physics/tree/tree_solver.h"
#include "server/protocol/footprint.h"
#include "tests/systems.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

constexpr double kAccuracy = 2e-3;

// With passes over several levels even for a few bodies.
TreeTuning SmallTuning(bool lanes) {
  TreeTuning tuning = DefaultTreeTuning(true, Precision::kMixed, kAccuracy);
  tuning.lanes = lanes;
  tuning.top_nodes = 4;
  return tuning;
}

std::vector<Field> Evaluate(Rig& rig, const TreeTuning& tuning) {
  EXPECT_TRUE(Must(MakeTreeSolver(*rig.state, tuning))->Evaluate({.with_potential = true}).ok());
  return rig.ReadField();
}

void ExpectRight(const Bodies& bodies, const Gravity& gravity, const std::vector<Field>& field,
                 std::span<const double> softenings = {}) {
  std::vector<SampledField> sample;
  for (const int i : SampleBodies(static_cast<int>(field.size()), 400)) {
    const Field exact = ExactField(bodies, i, gravity, softenings);
    ASSERT_NEAR(field[i].potential, exact.potential, -kAccuracy * exact.potential) << i;
    sample.push_back({exact, field[i]});
  }
  const ForceError error = SummariseError(sample);
  EXPECT_LE(error.percentile_99, kAccuracy);
  EXPECT_LE(error.worst, 20 * kAccuracy);
}

class TreeTest : public testing::TestWithParam<bool> {
 protected:
  const TreeTuning tuning_ = SmallTuning(GetParam());
};
INSTANTIATE_TEST_SUITE_P(Forms, TreeTest, testing::Bool(),
                         [](const auto& form) { return form.param ? "Lanes" : "Vectors"; });

TEST_P(TreeTest, SortIsStable) {
  std::mt19937_64 random(1);
  for (const int count : {2, 2048, 40002}) {
    Rig rig(Cluster(1));
    Sorter sorter = Must(Sorter::Create(TheDevice(), count, GetParam()));
    std::vector<uint64_t> keys(count);
    for (uint64_t& key : keys) key = random() & 0xf0030000ff0007;
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    opencl::Transfer& transfer = TheDevice().transfer();
    ASSERT_OK(transfer.Upload(opencl::Bytes(keys), sorter.keys()));
    ASSERT_OK(transfer.Upload(opencl::Bytes(order), sorter.values()));
    ASSERT_OK(sorter.Sort(56, rig.throttle));
    std::vector<uint32_t> sorted(count);
    ASSERT_OK(transfer.Download(sorter.values(), opencl::WritableBytes(sorted)));
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return keys[i]; });
    EXPECT_EQ(sorted, order);
  }
}

TEST_P(TreeTest, AnyCountIsRight) {
  for (const int count : {1, 2, 31, 32, 33, 256, 257, 2049, 5000}) {
    SCOPED_TRACE(count);
    Bodies bodies = Cluster(count, count);
    for (int i = 2; i < count; i += 3) bodies.mass[i] = 0;
    Rig rig(bodies, {.constant = 3});
    ExpectRight(bodies, {.constant = 3}, Evaluate(rig, tuning_));
  }
}

TEST_P(TreeTest, HardSystemsAreRight) {
  for (const char* name : {"hernquist", "disc", "clumps", "point", "far_body", "heavy_body"}) {
    SCOPED_TRACE(name);
    const Bodies bodies = SystemMaker().Make(name, 6000);
    Rig rig(bodies, {.softening = 0.003});
    ExpectRight(bodies, {.softening = 0.003}, Evaluate(rig, tuning_));
  }
}

TEST_P(TreeTest, ListsThatDoNotFitChangeNoBit) {
  const Bodies bodies = Cluster(3000);
  TreeTuning tuning = tuning_;
  tuning.tolerance = 1e-4;  // Long lists.
  Rig roomy(bodies);
  const std::vector<Field> whole = Evaluate(roomy, tuning);
  tuning.least_entries = 1;
  Rig cramped(bodies);
  Rig slow(bodies, {}, 1);
  EXPECT_TRUE(SameBits(Evaluate(cramped, tuning), whole));
  EXPECT_TRUE(SameBits(Evaluate(slow, tuning), whole));
}

TEST_P(TreeTest, SharedWorkGivesTheBitsOfOneDevice) {
  const Bodies bodies = Cluster(3000);
  Rig leading(bodies);
  Rig following(bodies);
  const std::vector<Field> alone = Evaluate(following, tuning_);
  const auto leader = Must(MakeTreeSolver(*leading.state, tuning_));
  const auto follower = Must(MakeTreeSolver(*following.state, tuning_));
  const Evaluation evaluation = {.with_potential = true};
  std::vector<std::byte> sums(bodies.mass.size() * sizeof(Field));
  for (const double place : {0.0, 0.4, 0.95}) {
    const double cut = leader->Snap(place);
    ASSERT_OK(TheDevice().queues().Clear(*leading.state->field, 0, sums.size()));
    ASSERT_OK(leader->Accumulate(evaluation, 0, cut));
    ASSERT_OK(follower->Accumulate(evaluation, cut, 1));
    ASSERT_OK(follower->TakeSums(cut, 1, sums));
    ASSERT_OK(leader->AddSums(cut, 1, sums));
    ASSERT_OK(leader->Finish(evaluation));
    EXPECT_TRUE(SameBits(leading.ReadField(), alone));
  }
}

// The direct sum and the error's sample are held to the same law.
TEST_P(TreeTest, SplineWithOwnSofteningsIsRightEverywhere) {
  const Bodies bodies = SystemMaker().Make("disc", 3000);
  const Gravity gravity = {.spline = true};
  for (const int kinds : {3, 1000}) {
    std::vector<double> softenings(bodies.mass.size());
    for (size_t i = 0; i < softenings.size(); ++i) softenings[i] = 0.3 * (i % kinds) / kinds;
    Rig rig(bodies, gravity, 1e10, softenings);
    ExpectRight(bodies, gravity, Evaluate(rig, tuning_), softenings);

    const bool vectors = !GetParam() && TheDevice().info().is_cpu;  // They need a width of two.
    const Tuning tuning = DefaultTuning(vectors, Precision::kMixed, rig.state->count);
    ASSERT_OK(Must(MakeDirectSolver(*rig.state, Precision::kMixed, tuning))
                  ->Evaluate({.with_potential = true}));
    const std::vector<int> chosen = SampleBodies(rig.state->count, 101);
    const std::vector<SampledField> sample = Must(SampleField(*rig.state, chosen));
    for (size_t k = 0; k < chosen.size(); ++k) {
      const auto [pull, potential] = ExactField(bodies, chosen[k], gravity, softenings);
      EXPECT_LT(Length(sample[k].exact.acceleration - pull), 1e-12 * Length(pull));
      EXPECT_LT(Length(sample[k].computed.acceleration - pull), 1e-5 * Length(pull));
      EXPECT_NEAR(sample[k].computed.potential / potential, 1, 1e-6);
    }
  }
}

// Two softenings and a far body fill all 64 bits of a key.
TEST_P(TreeTest, WideKeysKeepEveryBodyRight) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    Bodies bodies = SystemMaker(seed).Make("cube", 1500);
    bodies.motion.position[7][0] = 3e5;
    std::vector<double> softenings(bodies.mass.size(), 0.01);
    std::fill_n(softenings.begin(), 700, 0.02);
    Rig rig(bodies, {.spline = true}, 1e10, softenings);
    Evaluate(rig, tuning_);
    const auto all = Must(SampleField(*rig.state, SampleBodies(1500, 1500)));
    EXPECT_LE(SummariseError(all).worst, 20 * kAccuracy) << seed;
  }
}

TEST_P(TreeTest, AnUnsoftenedMassPullsSoftenedBodiesRightly) {
  Bodies bodies = Cluster(3000);
  std::fill(bodies.mass.begin() + 1, bodies.mass.end(), 0);
  std::vector<double> softenings(bodies.mass.size());
  for (size_t i = 1; i < softenings.size(); i += 2) softenings[i] = i / 3000.0;
  Rig rig(bodies, {.spline = true}, 1e10, softenings);
  ExpectRight(bodies, {.spline = true}, Evaluate(rig, tuning_), softenings);
}

TEST(Tree, IndividualStepsResumeWithTheSameBitsFromEveryPause) {
  const Bodies bodies = SystemMaker().Make("hernquist", 700);
  const Gravity gravity = {.softening = 0.01};
  const Timeline timeline(0, 0.2, 0.08, 0);
  const auto simulate = [](Rig& rig) {
    return Simulation(*rig.state,
                      Must(MakeBlockStepper(*rig.state, 0.01,
                                            Must(MakeTreeSolver(*rig.state, SmallTuning(false))))));
  };
  Rig rig(bodies, gravity, 1);
  Simulation simulation = simulate(rig);
  Checkpoints checkpoints;
  rig.pause = [&] {
    if (!checkpoints.empty() && checkpoints.back().first == simulation.cursor()) {
      return absl::OkStatus();
    }
    checkpoints.emplace_back(simulation.cursor(), Motion());
    return simulation.Save(checkpoints.back().second);
  };
  ASSERT_OK(simulation.Load(bodies.motion, {}, timeline));
  Motion unbroken;
  for (const int frame : {1, 2}) Must(simulation.Observe(timeline.Divide(frame, 2), unbroken));
  ASSERT_GE(checkpoints.size(), 10);
  const std::vector<uint8_t>& levels = checkpoints[1].second.step_level;
  EXPECT_GE(std::ranges::max(levels), 2);
  EXPECT_GT(std::ranges::count(levels, 0), 100);

  ExpectEachToEndAs(unbroken, checkpoints, bodies, gravity, timeline, simulate);
}

TEST(Tree, NapsChangeNoBit) {
  const Bodies bodies = SystemMaker().Make("hernquist", 3000);
  Rig rig(bodies);
  const std::vector<Field> expected = Evaluate(rig, SmallTuning(true));

  opencl::Device& gpu = TheDeviceAs(/*cpu=*/false);
  Throttle throttle(gpu.queues(), 1e10, [] { return absl::OkStatus(); });
  const auto state =
      Must(State::Create(gpu, throttle, bodies.mass, MeasureScales(bodies.view(), 0), {}));
  ASSERT_OK(gpu.transfer().Upload(opencl::Bytes(bodies.motion.position), state->position));
  const auto solver = Must(MakeTreeSolver(*state, SmallTuning(true)));
  for (int step = 0; step < opencl::Nap::kRemembered + 2; ++step) {
    ASSERT_OK(solver->Evaluate({.with_potential = true}));
  }
  std::vector<Field> field(state->count);
  ASSERT_OK(gpu.transfer().Download(state->field, opencl::WritableBytes(field)));
  EXPECT_TRUE(SameBits(field, expected));
}

TEST(Tree, StaysWithinItsFootprintAndReusesItsBuffers) {
  constexpr int kCount = 200000;
  opencl::BufferPool& pool = TheDevice().pool();
  pool.Trim();
  Rig rig(SystemMaker().Make("plummer", kCount));
  const auto solver =
      Must(MakeTreeSolver(*rig.state, DefaultTreeTuning(true, Precision::kMixed, kAccuracy)));
  ASSERT_OK(solver->Evaluate({}));
  const opencl::BufferPool::Statistics first = pool.statistics();
  EXPECT_LE(first.bytes, 250 * kCount);
  EXPECT_LE(first.bytes, protocol::DeviceFootprint({}, kCount).device_bytes);
  ASSERT_OK(solver->Evaluate({}));
  EXPECT_EQ(pool.statistics().allocations, first.allocations);
}

TEST(TreeTuning, TightensUntilTheErrorIsSafeOrNothingIsLeft) {
  const TreeTuning first = DefaultTreeTuning(false, Precision::kMixed, kAccuracy);
  EXPECT_FALSE(Tightened(first, kAccuracy, {.percentile_99 = 1e-3, .worst = 4e-3}, 0));
  EXPECT_TRUE(Tightened(first, kAccuracy, {.percentile_99 = 1e-3, .worst = 4e-2}, 0));
  TreeTuning tuning = first;
  int tries = 0;
  while (const auto next = Tightened(tuning, kAccuracy, {.percentile_99 = 4e-3}, tries++)) {
    EXPECT_LT(next->tolerance, tuning.tolerance / 2);
    EXPECT_GE(next->order, tuning.order);
    tuning = *next;
  }
  EXPECT_EQ(tuning.precision, Precision::kDouble);
  EXPECT_TRUE(TreeIsFaster(first, 65537));
  EXPECT_FALSE(TreeIsFaster(first, 16384));
}

TEST(TreeTuning, AFitRaisesTheOrderOnAGpuOnlyToSix) {
  const auto fitted_order = [](bool cpu, double accuracy) {
    const TreeTuning first = DefaultTreeTuning(cpu, Precision::kMixed, accuracy);
    return Tightened(first, accuracy, {.percentile_99 = 1}, 0).value().order;
  };
  EXPECT_EQ(fitted_order(true, 2e-3), 8);
  EXPECT_EQ(fitted_order(false, 2e-3), 6);
  EXPECT_EQ(fitted_order(false, 1e-5), 7) << "the order that the accuracy itself asks for";
}

// Small enough for Oclgrind, under which tests/e2e/test_oclgrind.py runs it. The far body takes a
// second round of the sort.
TEST_P(TreeTest, EveryKernelRuns) {
  // describe.cl has one form, so only the quicker case has the three levels that it takes.
  const int count = tuning_.lanes ? 300 : 2100;
  const Bodies bodies = SystemMaker().Make("far_body", count);
  const Gravity gravity = {.softening = 0.01};
  TreeTuning tuning = tuning_;
  tuning.top_nodes = 1;
  Rig rig(bodies, gravity);
  auto solver = Must(MakeTreeSolver(*rig.state, tuning));
  std::vector<std::byte> sums(bodies.mass.size() * sizeof(Field));
  ASSERT_OK(solver->Accumulate({.with_potential = true}, 0.8, 1));
  ASSERT_OK(solver->TakeSums(0.8, 1, sums));
  ASSERT_OK(solver->Accumulate({.with_potential = true}, 0, 0.8));
  ASSERT_OK(solver->AddSums(0.8, 1, sums));
  ExpectRight(bodies, gravity, rig.ReadField());
  EXPECT_LT(SummariseError(Must(SampleField(*rig.state, SampleBodies(count, 16)))).worst,
            kAccuracy);
}

}  // namespace
}  // namespace orrery::physics
