#include <random>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/unit/scheduler/simulated_pool.h"

namespace orrery::scheduler {
namespace {

using absl::StrCat;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Order, PriorityThenArrival) {
  SimulatedPool pool({MakeDevice("gpu0")});
  pool.Submit("low", {.seconds = 0.5, .priority = -1});
  pool.Submit("first", {.seconds = 0.5});
  pool.Submit("second", {.seconds = 0.5});
  pool.Submit("high", {.seconds = 0.5, .priority = 5});
  EXPECT_THAT(pool.Why("second"), HasSubstr("behind your jobs"));
  pool.Run(5);
  EXPECT_THAT(pool.first_starts, ElementsAre("high", "first", "second", "low"));
}

TEST(Order, AgeingOvercomesPriority) {
  SimulatedPool pool({MakeDevice("gpu0")});
  pool.Submit("high", {.priority = 4});
  pool.Submit("low", {.seconds = 1});
  pool.Run(100);
  EXPECT_THAT(pool.Why("low"), HasSubstr("higher priority"));
  pool.Run(100);
  EXPECT_NEAR(pool.jobs["low"].started, 4 * 30, 2);
}

TEST(FairShare, NeitherAFloodNorPriorityBuysMore) {
  SimulatedPool pool({MakeDevice("gpu0")});
  for (int i = 0; i < 1000; ++i) pool.Submit(StrCat(i), {.seconds = 0.25, .priority = 100});
  pool.Submit("long", {.user = "bob"});
  pool.Run(200);
  EXPECT_NEAR(pool.user_seconds["ann"], 100, 3);
  EXPECT_NEAR(pool.user_seconds["bob"], 100, 3);
}

TEST(FairShare, IsChargedAtDispatch) {
  SimulatedPool pool(
      {MakeDevice("gpu0"), MakeDevice("gpu1"), MakeDevice("gpu2"), MakeDevice("gpu3")});
  for (int i = 0; i < 8; ++i) pool.Submit(StrCat(i), {.user = i < 4 ? "ann" : "bob"});
  pool.Run(SimulatedPool::kTick);
  EXPECT_EQ(pool.user_seconds["ann"], 2 * SimulatedPool::kTick);
  EXPECT_EQ(pool.user_seconds["bob"], 2 * SimulatedPool::kTick);
}

TEST(FairShare, PastUseCountsAndFades) {
  for (const double rest : {0, 6000}) {
    SimulatedPool pool({MakeDevice("gpu0")});
    pool.Submit("earlier", {.seconds = 300});
    pool.Run(300 + rest);
    pool.Submit("ann");
    pool.Submit("bob", {.user = "bob"});
    pool.Run(100);
    if (rest == 0) {
      EXPECT_GT(pool.jobs["bob"].ran, 90);
      EXPECT_GT(pool.jobs["ann"].ran, 3);  // A slice in each ageing period.
    } else {
      EXPECT_NEAR(pool.jobs["bob"].ran, 50, 2);
    }
  }
}

TEST(Slices, AShortJobStartsWithinTwoSecondsWhoeverRuns) {
  for (const char* user : {"ann", "bob", "heavy"}) {
    for (const double phase : {0.0, 0.25, 0.875}) {
      SimulatedPool pool({MakeDevice("gpu0")});
      pool.Submit("earlier", {.user = "heavy", .seconds = 100});
      pool.Run(100);
      for (int i = 0; i < 5; ++i) pool.Submit(StrCat(i));
      pool.Run(20 + phase);
      pool.Submit("short", {.user = user, .seconds = 0.125});
      pool.Run(2);
      EXPECT_GT(pool.jobs["short"].ended, 0) << user << " " << phase;
    }
  }
}

TEST(Slices, AShortJobPassesItsUsersSweep) {
  SimulatedPool pool({MakeDevice("gpu0")});
  for (int i = 0; i < 100; ++i) pool.Submit(StrCat(i), {.bytes = 40});
  pool.Run(50);
  EXPECT_EQ(pool.first_starts.size(), Options().max_loaded_jobs);
  pool.Submit("short", {.seconds = 0.125});
  pool.Run(2);
  EXPECT_GT(pool.jobs["short"].ended, 0);
}

TEST(Slices, ALoneJobIsNeverStoppedAndNeedsNoTimer) {
  SimulatedPool pool({MakeDevice("gpu0")});
  pool.Submit("long");
  pool.Run(50);
  EXPECT_EQ(pool.jobs["long"].holds, 0);
  EXPECT_EQ(pool.scheduler.Decide(pool.now()).next, absl::InfiniteFuture());
}

TEST(Slices, EqualsTakeTurnsInPlace) {
  SimulatedPool pool({MakeDevice("gpu0")});
  for (const char* id : {"a", "b", "c"}) pool.Submit(id);
  pool.Run(300);
  for (const auto& [id, job] : pool.jobs) {
    EXPECT_NEAR(job.ran, 100, 2) << id;
    EXPECT_EQ(job.evictions, 0) << id;
  }
}

TEST(Memory, EqualsThatDoNotFitTogetherSwapSeldom) {
  SimulatedPool pool({MakeDevice("gpu0")});
  for (const char* id : {"a", "b"}) pool.Submit(id, {.bytes = 600});
  pool.Run(10);
  EXPECT_THAT(pool.Why("b"), HasSubstr("600 bytes of device memory"));
  pool.Run(950);
  for (const auto& [id, job] : pool.jobs) {
    EXPECT_NEAR(job.ran, 480, 10) << id;
    EXPECT_LE(job.evictions, 4) << id;
  }
}

TEST(Memory, AJobWithVeryLongStepsGetsToFinishSome) {
  SimulatedPool pool({MakeDevice("gpu0", 100)});
  for (const char* id : {"a", "b"}) pool.Submit(id, {.bytes = 600, .interactions = 100 * 50});
  pool.Run(600);
  EXPECT_NEAR(pool.jobs["b"].started, 10 * 50, 3);
}

TEST(Memory, SmallJobsPassALargeOneButDoNotStarveIt) {
  SimulatedPool pool({MakeDevice("gpu0")});
  pool.Submit("long", {.bytes = 300});
  pool.Run(1);
  pool.Submit("large", {.seconds = 1, .bytes = 950});
  for (int i = 0; i < 50; ++i) {
    pool.Submit(StrCat(i), {.seconds = 3, .bytes = 100});
    pool.Run(5);
  }
  EXPECT_LT(pool.jobs["0"].started, 3);
  EXPECT_NEAR(pool.jobs["large"].started, 120, 5);
}

TEST(Memory, APausedJobStaysWhileThereIsRoom) {
  SimulatedPool pool({MakeDevice("gpu0")});
  pool.Submit("paused", {.bytes = 500});
  pool.Run(1);
  pool.SetPaused("paused", true);
  pool.Submit("fits", {.seconds = 1, .bytes = 500});
  pool.Run(3);
  EXPECT_EQ(pool.jobs["paused"].evictions, 0);
  pool.Submit("too large", {.seconds = 1, .bytes = 501});
  pool.Run(2);
  EXPECT_EQ(pool.jobs["paused"].evictions, 1);
  EXPECT_GT(pool.jobs["too large"].ended, 0);
}

TEST(Placement, TakesTheFastestInTheJobsPrecision) {
  v1::Device steady = MakeDevice("steady0", 100);
  steady.set_double_interactions_per_second(90);
  SimulatedPool pool({steady, MakeDevice("quick0", 120)});
  pool.Submit("mixed", {.seconds = 1});
  pool.Run(2);
  pool.Submit("double", {.precision = v1::PRECISION_DOUBLE});
  pool.Run(1);
  EXPECT_THAT(pool.jobs["mixed"].last_devices, ElementsAre("quick0"));
  EXPECT_THAT(pool.jobs["double"].last_devices, ElementsAre("steady0"));
}

TEST(Placement, TheCpuNeverTakesOverFromAGpu) {
  SimulatedPool pool({MakeDevice("cpu0"), MakeDevice("gpu0")});
  pool.SetState("gpu0", v1::DEVICE_STATE_QUARANTINED);
  pool.Submit("any");
  pool.Run(100);
  EXPECT_LT(pool.jobs["any"].started, 0);
  EXPECT_THAT(pool.Why("any"), HasSubstr("(gpu) is quarantined; a job that asks for a CPU"));
  pool.Submit("cpu", {.kind = v1::DEVICE_KIND_CPU});
  pool.SetState("gpu0", v1::DEVICE_STATE_IDLE);
  pool.Run(1);
  EXPECT_THAT(pool.jobs["any"].devices, ElementsAre("gpu0"));
  EXPECT_THAT(pool.jobs["cpu"].devices, ElementsAre("cpu0"));
}

TEST(Placement, ADeviceWithoutFloat64TakesNothing) {
  v1::Device gpu = MakeDevice("gpu0");
  gpu.set_float64(false);
  SimulatedPool pool({gpu, MakeDevice("cpu0")});
  pool.Submit("job");
  pool.Run(1);
  EXPECT_THAT(pool.jobs["job"].devices, ElementsAre("cpu0"));
  EXPECT_FALSE(pool.scheduler.CheckFits(Work{.kind = v1::DEVICE_KIND_GPU}.demand()).ok());
}

TEST(Placement, WaitsForItsOwnTypeUnlessThatIsGone) {
  SimulatedPool pool({MakeDevice("quick0", 200), MakeDevice("slow0")});
  pool.Submit("job");
  pool.Run(1);
  pool.SetState("quick0", v1::DEVICE_STATE_STARTING);
  pool.Run(5);
  EXPECT_FALSE(pool.jobs["job"].running);
  pool.SetState("quick0", v1::DEVICE_STATE_QUARANTINED);
  pool.Run(1);
  EXPECT_THAT(pool.jobs["job"].devices, ElementsAre("slow0"));
}

TEST(Placement, AvoidsADeviceIfAnotherOfItsKindWillDo) {
  SimulatedPool pool({MakeDevice("quick0", 200), MakeDevice("slow0"), MakeDevice("cpu0")});
  const Work work = {.seconds = 1, .device_type = "quick", .avoided_devices = {"quick0"}};
  pool.Submit("moves", work);
  pool.Run(0.5);
  EXPECT_THAT(pool.jobs["moves"].devices, ElementsAre("slow0"));
  pool.Run(5);
  pool.SetState("slow0", v1::DEVICE_STATE_QUARANTINED);
  pool.Submit("stays", work);
  pool.Run(0.25);
  EXPECT_THAT(pool.jobs["stays"].devices, ElementsAre("quick0"));
}

TEST(Placement, SpreadsOutWhenADeviceFallsIdleAndLeavesADrainingOne) {
  SimulatedPool pool({MakeDevice("gpu0"), MakeDevice("gpu1")});
  pool.SetState("gpu1", v1::DEVICE_STATE_DRAINED);
  for (const char* id : {"a", "b"}) pool.Submit(id);
  pool.Run(10);
  pool.SetState("gpu1", v1::DEVICE_STATE_IDLE);
  pool.Run(2);
  EXPECT_TRUE(pool.jobs["a"].running && pool.jobs["b"].running);
  pool.SetState("gpu0", v1::DEVICE_STATE_DRAINING);
  pool.Run(3);
  for (const auto& [id, job] : pool.jobs) EXPECT_THAT(job.devices, ElementsAre("gpu1"));
}

TEST(Placement, RefusesWhatCanNeverFitWithTheNumbers) {
  v1::Device cpu = MakeDevice("cpu0");
  cpu.set_memory_bytes(4096);
  cpu.set_max_buffer_bytes(512);
  const SimulatedPool pool({MakeDevice("gpu0"), cpu});
  const auto check = [&](const Work& work) {
    return pool.scheduler.CheckFits(work.demand()).ToString();
  };
  EXPECT_EQ(check({.bytes = kDeviceBytes, .device_count = 2}), "OK");
  EXPECT_THAT(check({.bytes = kDeviceBytes + 1}),
              testing::ContainsRegex("RESOURCE_EXHAUSTED.*1001 bytes.*1000 bytes.*ask for a CPU"));
  EXPECT_EQ(check({.bytes = 2048, .kind = v1::DEVICE_KIND_CPU}), "OK");
  EXPECT_THAT(check({.bytes = 2052, .kind = v1::DEVICE_KIND_CPU}), HasSubstr("513 bytes of it"));
  EXPECT_THAT(check({.device_count = 3}), HasSubstr("device_count: is 3, but the pool has only 2"));
}

TEST(Gangs, AGpuLeadsAndCpusFollowOnlyWhenNeeded) {
  SimulatedPool pool({MakeDevice("cpu0", 500), MakeDevice("gpu0", 100), MakeDevice("gpu1", 200)});
  pool.Submit("two", {.seconds = 1, .device_count = 2});
  pool.Submit("three", {.seconds = 1, .device_count = 3});
  pool.Run(4);
  EXPECT_THAT(pool.jobs["two"].last_devices, ElementsAre("gpu1", "gpu0"));
  EXPECT_THAT(pool.jobs["three"].last_devices, ElementsAre("gpu1", "cpu0", "gpu0"));
}

TEST(Gangs, GetTheirShareAmongSingleJobs) {
  SimulatedPool pool({MakeDevice("gpu0"), MakeDevice("gpu1")});
  for (int i = 0; i < 1000; ++i) pool.Submit(StrCat(i), {.seconds = 0.25 + 0.125 * (i % 7)});
  pool.Submit("gang", {.user = "bob", .device_count = 2});
  pool.Run(200);
  EXPECT_NEAR(pool.user_seconds["bob"], pool.user_seconds["ann"], 5);
  EXPECT_GT(pool.user_seconds["bob"], 170);
}

TEST(Quotas, BoundTheDevicesInUseAndStillShareThem) {
  SimulatedPool pool({MakeDevice("gpu0"), MakeDevice("gpu1")},
                     {.device_quota = [](const std::string&) { return 1; }});
  for (const char* id : {"a", "b"}) pool.Submit(id);
  pool.Run(0.5);
  EXPECT_THAT(pool.Why("b"), HasSubstr("device quota of 1"));
  pool.Run(99.5);
  for (const auto& [id, job] : pool.jobs) EXPECT_NEAR(job.ran, 50, 2) << id;
}

// SimulatedPool checks each decision; here, whatever happens, every job must end as well.
void Churn(int seed, bool with_small_jobs) {
  std::mt19937 random(seed);
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const std::vector<std::string> devices = {"gpu0", "gpu1", "old0", "cpu0"};
  SimulatedPool pool(
      {MakeDevice("gpu0"), MakeDevice("gpu1"), MakeDevice("old0", 30), MakeDevice("cpu0", 5)},
      {.eviction_slice = absl::Seconds(6),
       .ageing = absl::Seconds(3),
       .max_loaded_jobs = 1 + seed % 3,
       .max_jobs_together = seed % 5,
       .device_quota = [](const std::string& user) { return user == "0" ? 2 : 0; }});
  for (int event = 0; event < 150; ++event) {
    const std::string id = StrCat(pick(1 + std::ssize(pool.jobs)));
    const int what = pick(10);
    if (!pool.jobs.contains(id) || what < 4) {
      Work work = {.user = StrCat(pick(3)),
                   .seconds = 0.125 * (1 + pick(pick(2) == 0 ? 4 : 80)),
                   .priority = pick(5) - 2,
                   .bytes = 1 + pick(pick(2) == 0 ? 100 : kDeviceBytes),
                   .device_count = 1 + pick(4) / 3,
                   .kind = static_cast<v1::DeviceKind>(pick(3)),
                   .interactions = 10.0 * pick(4)};
      work.small = with_small_jobs && work.device_count == 1 && pick(3) > 0;
      if (work.small) work.bytes = 1 + work.bytes / 8;
      if (!pool.scheduler.CheckFits(work.demand()).ok()) continue;
      for (int copies = work.small ? 1 + pick(6) : 1; copies > 0; --copies) {
        pool.Submit(StrCat(pool.jobs.size()), work);
      }
    } else if (what < 7) {
      pool.SetPaused(id, !pool.jobs[id].paused);
    } else if (what < 8) {
      pool.Cancel(id);
    } else {
      constexpr std::array kFaults = {v1::DEVICE_STATE_STARTING, v1::DEVICE_STATE_QUARANTINED,
                                      v1::DEVICE_STATE_DRAINING};
      pool.SetState(devices[pick(4)], pick(3) > 0 ? v1::DEVICE_STATE_IDLE : kFaults[pick(3)]);
    }
    pool.Run(0.125 * pick(6));
    for (const auto& [name, job] : pool.jobs) {
      ASSERT_EQ(pool.Why(name).empty(), job.running || job.paused || job.ended >= 0) << name;
    }
  }
  for (const std::string& device : devices) pool.SetState(device, v1::DEVICE_STATE_IDLE);
  for (const auto& [id, job] : pool.jobs) pool.SetPaused(id, false);
  pool.Run(with_small_jobs ? 800 : 400);
  for (const auto& [id, job] : pool.jobs) EXPECT_GE(job.ended, 0) << id << ": " << pool.Why(id);
}

TEST(Properties, EveryDecisionIsSoundAndEveryJobEnds) {
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Churn(seed, /*with_small_jobs=*/seed >= 100);
  }
}

}  // namespace
}  // namespace orrery::scheduler
