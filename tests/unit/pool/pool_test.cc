#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "server/pool/device_health.h"
#include "server/pool/inventory.h"

namespace orrery::pool {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr absl::Time kStart = absl::FromUnixSeconds(1000);

TEST(DeviceHealthTest, OneJobNeverQuarantinesADevice) {
  DeviceHealth health({});
  for (int failure = 0; failure < 100; ++failure) {
    health.PassedSelfTest(kStart);
    health.Failed({"killer"}, kStart);
    EXPECT_FALSE(health.quarantined());
  }
}

TEST(DeviceHealthTest, FailuresUnderDifferentJobsOrNoneDo) {
  for (const auto& jobs : {std::vector<std::string>{"a", "b", "a", "c"}, {"", "", ""}}) {
    DeviceHealth health({});
    for (const std::string& job : jobs) {
      EXPECT_FALSE(health.quarantined());
      health.Failed({job}, kStart);
    }
    EXPECT_TRUE(health.quarantined());
    EXPECT_EQ(health.next_start(), kStart + absl::Seconds(2));
  }
}

TEST(DeviceHealthTest, QuarantinesGrowUpToTheReprobeInterval) {
  DeviceHealth health({.quarantine_failures = 1, .reprobe_interval = absl::Seconds(10)});
  std::vector<int64_t> waits;
  for (const char* job : {"a", "b", "", "", "c"}) {
    health.Failed({job}, kStart);
    waits.push_back(absl::ToInt64Seconds(health.next_start() - kStart));
    health.PassedSelfTest(kStart);
  }
  EXPECT_THAT(waits, ElementsAre(2, 4, 8, 10, 10));
  health.Failed({"c"}, kStart);
  EXPECT_FALSE(health.quarantined());
}

TEST(DeviceHealthTest, JobsThatFailEverywhereDoNotCount) {
  DeviceHealth health({});
  for (const char* job : {"a", "b", "c"}) health.Failed({job}, kStart);
  health.Withdraw("b");
  EXPECT_FALSE(health.quarantined());
  EXPECT_LE(health.next_start(), kStart);
  health.Failed({.name = "d", .fails_elsewhere = true}, kStart);
  EXPECT_FALSE(health.quarantined());
}

TEST(DeviceHealthTest, AGroupsJobsCountOneByOneIfTheyWorkElsewhere) {
  DeviceHealth health({});
  for (const char* job : {"a", "b", "c"}) {
    EXPECT_FALSE(health.quarantined());
    health.Failed({"group"}, kStart);
    health.Confirm("group", job);
  }
  EXPECT_TRUE(health.quarantined());
}

TEST(DeviceHealthTest, RestartsBackOffUpToABound) {
  DeviceHealth health({});
  std::vector<int64_t> waits;
  for (int failure = 0; failure < 8; ++failure) {
    health.Failed({"a"}, kStart);
    waits.push_back(absl::ToInt64Milliseconds(health.next_start() - kStart));
  }
  EXPECT_THAT(waits, ElementsAre(100, 200, 400, 800, 1600, 3200, 6400, 6400));
}

TEST(DeviceHealthTest, AQuarantineEndsInProbation) {
  DeviceHealth health({});
  for (int failure = 0; failure < 10; ++failure) health.Failed({""}, kStart);
  health.PassedSelfTest(kStart);
  EXPECT_FALSE(health.quarantined());
  health.Failed({"a"}, kStart);
  EXPECT_TRUE(health.quarantined());

  health.PassedSelfTest(kStart);
  health.Forgive();
  health.Failed({"b"}, kStart);
  health.Failed({"c"}, kStart);
  EXPECT_FALSE(health.quarantined());
}

TEST(DeviceHealthTest, RareFailuresNeverAddUp) {
  DeviceHealth health({});
  for (int day = 0; day < 100; ++day) {
    health.PassedSelfTest(kStart + absl::Hours(24) * day);
    health.Failed({""}, kStart + absl::Hours(24) * (day + 1));
    EXPECT_FALSE(health.quarantined());
  }
}

TEST(WatchdogTest, MeasuresTheTimeSinceTheCounterMoved) {
  std::mt19937 random(1);
  Watchdog watchdog;
  absl::Time now = kStart;
  absl::Time moved = now;
  int64_t counter = 0;
  watchdog.Observe(counter, now);
  for (int look = 0; look < 1000; ++look) {
    now += absl::Milliseconds(random() % 1000);
    if (random() % 20 == 0) {
      ++counter;
      moved = now;
    }
    EXPECT_EQ(watchdog.Observe(counter, now), now - moved);
  }
}

TEST(WatchdogTest, ASuspendedServerSeesNoHang) {
  Watchdog watchdog;
  watchdog.Observe(5, kStart);
  EXPECT_EQ(watchdog.Observe(5, kStart + absl::Hours(8)), absl::Seconds(1));
}

TEST(LeakGaugeTest, MeasuresFromTheLowestValue) {
  LeakGauge gauge;
  EXPECT_EQ(gauge.Observe(500), 0);
  EXPECT_EQ(gauge.Observe(400), 0);
  EXPECT_EQ(gauge.Observe(650), 250);
}

// A letter a device: G is a GPU, g one without float64, and C a CPU.
absl::StatusOr<std::vector<v1::Device>> Select(const std::string& machine, const Options& options) {
  protocol::Inventory inventory;
  for (const char letter : machine) {
    v1::Device& device = *inventory.add_devices();
    device.set_index(inventory.devices_size() - 1);
    device.set_name(letter == 'C' ? "Xeon" : "Card");
    device.set_kind(letter == 'C' ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_GPU);
    device.set_float64(letter != 'g');
  }
  return SelectDevices(inventory, options);
}

std::vector<int> Indices(const std::string& machine, const Options& options) {
  std::vector<int> indices;
  for (const v1::Device& device : Select(machine, options).value_or(std::vector<v1::Device>())) {
    indices.push_back(device.index());
  }
  return indices;
}

std::string Error(const std::string& machine, const std::string& devices) {
  return std::string(Select(machine, {.devices = devices}).status().message());
}

TEST(SelectDevicesTest, ChoosesByKindOrIndex) {
  EXPECT_THAT(Indices("GGC", {}), ElementsAre(0, 1, 2));
  EXPECT_THAT(Indices("GGC", {.devices = "gpu"}), ElementsAre(0, 1));
  EXPECT_THAT(Indices("GGC", {.devices = "cpu"}), ElementsAre(2));
  EXPECT_THAT(Indices("GGC", {.devices = "2,0,2"}), ElementsAre(0, 2));
}

TEST(SelectDevicesTest, PrefersOnlyGpusThatCanRunJobs) {
  EXPECT_THAT(Indices("GC", {.prefer_gpus = true}), ElementsAre(0));
  EXPECT_THAT(Indices("gC", {.prefer_gpus = true}), ElementsAre(0, 1));
  EXPECT_THAT(Indices("C", {.prefer_gpus = true}), ElementsAre(0));
}

TEST(SelectDevicesTest, ErrorsSayWhatToDo) {
  EXPECT_THAT(Error("", "all"), AllOf(HasSubstr("no OpenCL device"), HasSubstr("pocl-opencl-icd")));
  EXPECT_THAT(Error("C", "gpu"), AllOf(HasSubstr("--devices all"), HasSubstr("0: Xeon (CPU)")));
  EXPECT_THAT(Error("GC", "0,2"), HasSubstr("no device 2"));
  EXPECT_THAT(Error("g", "all"), HasSubstr("float64"));
  for (const char* bad : {"", "0,", "fast", "99999999999"}) {
    EXPECT_THAT(Error("GC", bad), HasSubstr("expected all, gpu, cpu"));
  }
}

}  // namespace
}  // namespace orrery::pool
