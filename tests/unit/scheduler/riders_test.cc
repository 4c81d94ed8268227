// Small jobs that run together.
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/unit/scheduler/simulated_pool.h"

namespace orrery::scheduler {
namespace {

using absl::StrCat;
using testing::HasSubstr;
using Record = SimulatedPool::Record;

constexpr double kLaunch = SimulatedPool::kTick;

// Their ids go on from the number of jobs so far.
void SubmitSmall(SimulatedPool& pool, int count, Work work = {}) {
  work.small = true;
  work.bytes = 1;
  for (int i = 0; i < count; ++i) pool.Submit(StrCat(pool.jobs.size()), work);
}

TEST(Riders, OnlyPlainStepsOfAFewBodiesAreSmall) {
  v1::JobSpec plain;
  plain.set_task(v1::TASK_SIMULATE);
  for (const int bodies : {128, 129, 2048, 2049}) {
    EXPECT_EQ(DemandOf(plain, bodies).small, bodies == 129 || bodies == 2048) << bodies;
  }
  std::vector<v1::JobSpec> others(7, plain);
  others[0].set_task(v1::TASK_FORCES);
  others[1].mutable_ensemble();
  others[2].mutable_physics()->set_integrator(v1::INTEGRATOR_HERMITE);
  others[3].mutable_physics()->set_integrator(v1::INTEGRATOR_WH);
  others[4].mutable_physics()->set_force_method(v1::FORCE_METHOD_TREE);
  others[5].mutable_scheduling()->set_device_count(2);
  others[6].mutable_physics()->set_time_steps(v1::TIME_STEPS_INDIVIDUAL);
  for (const v1::JobSpec& spec : others) EXPECT_FALSE(DemandOf(spec, 1024).small);
}

TEST(Riders, AGpuTakes320AndACpuNoneUnlessTold) {
  for (const int told : {0, 5}) {
    SimulatedPool pool({MakeDevice("gpu0"), MakeDevice("cpu0")}, {.max_jobs_together = told});
    SubmitSmall(pool, 400);
    SubmitSmall(pool, 400, {.kind = v1::DEVICE_KIND_CPU});
    pool.Run(kLaunch);
    EXPECT_EQ(pool.Running("gpu0"), told > 0 ? told : 320);
    EXPECT_EQ(pool.Running("cpu0"), told > 0 ? told : 1);
    EXPECT_THAT(pool.Why("399"), HasSubstr("run together"));
  }
}

TEST(Riders, ALongQueueKeepsTheDeviceFullAndStopsNothing) {
  SimulatedPool pool({MakeDevice("gpu0")}, {.eviction_slice = absl::Seconds(2)});
  for (int i = 0; i < 7500; ++i) SubmitSmall(pool, 1, {.seconds = 0.5 + kLaunch * (i % 23)});
  pool.Run(30);
  double ran = 0;
  for (const auto& [id, job] : pool.jobs) ran += job.ran;
  EXPECT_EQ(ran, 320 * 30);
  EXPECT_EQ(pool.Total(&Record::holds), 0);
  EXPECT_EQ(pool.Total(&Record::evictions), 0);
}

TEST(Riders, EndlessOnesGiveUpOneSeatASlice) {
  SimulatedPool pool({MakeDevice("gpu0")}, {.max_jobs_together = 16});
  SubmitSmall(pool, 24);
  pool.Run(100);
  EXPECT_LE(pool.Total(&Record::holds), 100);
  EXPECT_EQ(pool.Total(&Record::evictions), 0);
  for (const auto& [id, job] : pool.jobs) EXPECT_NEAR(job.ran, 100.0 * 16 / 24, 10) << id;
  SubmitSmall(pool, 1, {.seconds = kLaunch});
  pool.Run(2);
  EXPECT_GT(pool.jobs["24"].ended, 0);
}

TEST(Riders, BeyondThePlacesTheyTakeLongTurns) {
  SimulatedPool pool({MakeDevice("gpu0")}, {.max_loaded_jobs = 1, .max_jobs_together = 4});
  SubmitSmall(pool, 8);
  pool.Run(100);
  EXPECT_EQ(pool.first_starts.size(), 4 + 2);
  pool.Run(300);
  EXPECT_EQ(pool.first_starts.size(), 8);
  EXPECT_LE(pool.Total(&Record::evictions), 2 + 400 / 120);
}

TEST(Riders, ManyUsersDoNotAllFillTheSeats) {
  constexpr int kUsers = 20;
  SimulatedPool pool({MakeDevice("gpu0")});
  for (int i = 0; i < kUsers * 150; ++i) {
    pool.Submit(StrCat(i), {.user = StrCat(i % kUsers), .bytes = 0, .small = true});
  }
  pool.Run(2 * kUsers);
  EXPECT_EQ(pool.user_seconds.size(), kUsers);
  EXPECT_LE(pool.first_starts.size(), 1024 + kUsers * Options().max_loaded_jobs);
}

TEST(Riders, AnyOtherJobWaitsASliceAndGetsHalf) {
  for (const Work& other : {Work{}, Work{.user = "bob"}, Work{.user = "bob", .small = true}}) {
    SimulatedPool pool({MakeDevice("gpu0")}, {.max_jobs_together = 16});
    // The lead passes several times in each slice.
    for (int i = 0; i < 5000; ++i) SubmitSmall(pool, 1, {.seconds = kLaunch * (1 + i % 5)});
    pool.Run(0.25);
    pool.Submit("other", other);
    pool.Run(100);
    EXPECT_LE(pool.jobs["other"].started, 1 + kLaunch);
    EXPECT_NEAR(pool.jobs["other"].ran, 50, 3);
    EXPECT_EQ(pool.Total(&Record::evictions), 0);
  }
}

TEST(Riders, TheDeviceIsChargedOnceWhoeverLeads) {
  SimulatedPool pool({MakeDevice("gpu0")});
  for (int i = 1; i <= 40; ++i) SubmitSmall(pool, 1, {.seconds = kLaunch * i});
  pool.Run(0.5);
  pool.SetPaused("4", true);
  pool.Run(10);
  EXPECT_NEAR(pool.scheduler.TakeCharges()["ann"], 5, 1e-9);
  EXPECT_EQ(pool.Total(&Record::holds), 0);
}

TEST(Riders, SpreadOverTheDevicesThatTheQuotaAllows) {
  SimulatedPool pool(
      {MakeDevice("gpu0"), MakeDevice("gpu1"), MakeDevice("gpu2")},
      {.max_jobs_together = 8, .device_quota = [](const std::string&) { return 2; }});
  SubmitSmall(pool, 10);
  pool.Run(5);
  EXPECT_EQ(pool.Running("gpu0"), 5);
  EXPECT_EQ(pool.Running("gpu1"), 5);
  SubmitSmall(pool, 10);
  pool.Run(20);
  EXPECT_EQ(pool.Running("gpu2"), 0);
  EXPECT_LE(pool.Total(&Record::holds), 2 * 20);
  EXPECT_EQ(pool.Total(&Record::evictions), 0);
}

TEST(Riders, HalfOfThemMoveToADeviceThatFallsIdle) {
  SimulatedPool pool({MakeDevice("gpu0"), MakeDevice("gpu1")});
  pool.SetState("gpu1", v1::DEVICE_STATE_DRAINED);
  SubmitSmall(pool, 100);
  pool.Run(kLaunch);
  pool.SetState("gpu1", v1::DEVICE_STATE_IDLE);
  for (const double seconds : {3, 100}) {
    pool.Run(seconds);
    EXPECT_EQ(pool.Running("gpu0"), 50);
    EXPECT_EQ(pool.Running("gpu1"), 50);
    EXPECT_EQ(pool.Total(&Record::evictions), 50);
  }
}

TEST(Riders, NeedTheLeadersPriority) {
  SimulatedPool pool({MakeDevice("gpu0")}, {.max_jobs_together = 3});
  SubmitSmall(pool, 2);
  SubmitSmall(pool, 1, {.priority = -1});
  pool.Run(5);
  EXPECT_FALSE(pool.jobs["2"].running);
  SubmitSmall(pool, 1, {.priority = 1});
  pool.Run(2);
  EXPECT_EQ(pool.Running("gpu0"), 3);
  // With no seat free, it takes the device.
  SubmitSmall(pool, 1, {.priority = 1});
  pool.Run(2);
  EXPECT_TRUE(pool.jobs["3"].running && pool.jobs["4"].running);
  EXPECT_EQ(pool.Running("gpu0"), 2);
}

TEST(Riders, DoNotKeepOutAJobThatNeedsAllTheMemory) {
  SimulatedPool pool({MakeDevice("gpu0")},
                     {.eviction_slice = absl::Seconds(5), .max_jobs_together = 8});
  for (int i = 0; i < 1000; ++i) SubmitSmall(pool, 1, {.seconds = kLaunch * (1 + i % 5)});
  pool.Run(1);
  pool.Submit("huge", {.user = "bob", .bytes = kDeviceBytes});
  pool.Run(6);
  EXPECT_TRUE(pool.jobs["huge"].running);
}

TEST(Riders, AJobThatIsNoLongerSmallRunsAlone) {
  SimulatedPool pool({MakeDevice("gpu0")});
  SubmitSmall(pool, 3);
  pool.scheduler.SetSmall("1", pool.jobs["1"].work.small = false, pool.now());
  pool.Run(20);
  EXPECT_NEAR(pool.jobs["1"].ran, 10, 1.5);
  pool.scheduler.SetSmall("1", pool.jobs["1"].work.small = true, pool.now());
  pool.Run(2);
  EXPECT_EQ(pool.Running("gpu0"), 3);
}

}  // namespace
}  // namespace orrery::scheduler
