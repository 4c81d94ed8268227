#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "server/physics/tuning_search.h"
#include "server/worker/tunings.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

TEST(Tuning, EveryDefaultSuits) {
  for (const bool cpu : {false, true}) {
    for (const Precision precision : {Precision::kMixed, Precision::kDouble}) {
      for (int count = 1; count <= 1 << 28; count += count / 100 + 1) {
        ASSERT_TRUE(Suits(DefaultTuning(cpu, precision, count), count)) << cpu << " " << count;
      }
    }
  }
  EXPECT_FALSE(Suits({true, 64, 32, 8}, 1 << 20)) << "its partial sums could overflow";
  EXPECT_FALSE(Suits({false, 512, 256, 1}, 4096)) << "devices share out rows of 256";
}

TEST(TuningSearch, ClimbsToTheBestThatIsRight) {
  const auto measure = [](const Tuning& tuning) -> absl::StatusOr<double> {
    if (tuning.unroll == 16) return absl::InternalError("wrong");
    // The best span depends on the tile, and the tile's worth on the unrolling.
    return tuning.unroll + (tuning.unroll == 8 ? tuning.tile / 32.0 : -tuning.tile / 256.0) + 9 -
           std::abs(std::log2(tuning.span / (2.0 * tuning.tile)));
  };
  const SearchOutcome found = Must(SearchTuning({true, 128, 32, 2, 128}, 4096, true, measure));
  EXPECT_EQ(found.best, (Tuning{true, 256, 512, 8, 128}));
  EXPECT_EQ(found.best_speed, 25);
  EXPECT_FALSE(found.refusals.empty());
  EXPECT_FALSE(SearchTuning({true, 128, 32, 16, 128}, 4096, true, measure).ok());
}

TEST(TuningSearch, IsNotMisledByAMachineThatSpeedsUp) {
  const Tuning first = DefaultTuning(true, Precision::kMixed, 8192);
  double speed = 1;
  EXPECT_EQ(
      Must(SearchTuning(first, 8192, false, [&](const Tuning&) { return speed *= 1.1; })).best,
      first);
}

TEST(Tunings, AreFoundByDeviceThenVendorThenDefault) {
  const std::filesystem::path path = testing::TempDir() + "/tunings-" + std::to_string(getpid());
  const opencl::DeviceInfo card = {.name = "One", .vendor = "Acme"};
  const opencl::DeviceInfo sibling = {.name = "Two", .vendor = "Acme"};
  const opencl::DeviceInfo any = {.vendor = "Acme"};
  const Precision mixed = Precision::kMixed;
  const Tuning small = {true, 64, 32, 2, 0, true};
  const Tuning large = {true, 64, 64, 4, 0, true};
  const Tuning general = {true, 256, 2048, 1, 0, true};
  ASSERT_OK(worker::StoreTunings(path, card, {worker::RowOf(card, mixed, 200, general)}));
  ASSERT_OK(worker::StoreTunings(path, any, {worker::RowOf(any, mixed, 500, general)}));
  ASSERT_OK(worker::StoreTunings(
      path, card,
      {worker::RowOf(card, mixed, 4000, large), worker::RowOf(card, mixed, 1000, small)}));
  const worker::Tunings stored = Must(worker::ReadTunings(path));
  std::filesystem::remove(path);

  EXPECT_EQ(LookUp(stored, card, mixed, 3999), small);
  EXPECT_EQ(LookUp(stored, card, mixed, 4000), large);
  EXPECT_EQ(LookUp(stored, card, mixed, 1 << 20), general) << "the card's own does not suit";
  EXPECT_EQ(LookUp(stored, card, mixed, 999), general);
  EXPECT_EQ(LookUp(stored, card, mixed, 499), DefaultTuning(false, mixed, 499));
  worker::Tunings wide = stored;
  for (worker::TuningRow& row : *wide.mutable_direct()) row.set_float64(true);
  EXPECT_FALSE(LookUp(wide, card, Precision::kDouble, 7000).convoy) << "as with no row";
  for (worker::TuningRow& row : *wide.mutable_direct()) row.set_convoy(true);
  EXPECT_TRUE(LookUp(wide, card, Precision::kDouble, 7000).convoy);
  EXPECT_EQ(LookUp(stored, sibling, mixed, 4000), general);
  EXPECT_EQ(LookUp(stored, card, Precision::kDouble, 4000),
            DefaultTuning(false, Precision::kDouble, 4000));
  EXPECT_EQ(LookUp(stored, {.name = "One", .vendor = "Other"}, mixed, 4000),
            DefaultTuning(false, mixed, 4000));
  EXPECT_EQ(LookUp(stored, {.name = "One", .vendor = "Acme", .is_cpu = true}, mixed, 4000),
            DefaultTuning(true, mixed, 4000));
}

TEST(Abilities, ADeviceIsToldWhatItLacks) {
  const auto verdict = [](const opencl::DeviceInfo& info) {
    return opencl::CheckAbilities(info).ToString();
  };
  using testing::HasSubstr;
  EXPECT_EQ(verdict({.max_group_size = 256, .local_bytes = 32768, .float64 = true}), "OK");
  EXPECT_THAT(verdict({.max_group_size = 256, .local_bytes = 32768}), HasSubstr("float64"));
  EXPECT_THAT(verdict({.max_group_size = 128, .local_bytes = 32768, .float64 = true}),
              HasSubstr("work-groups of 256 (it allows 128)"));
  EXPECT_THAT(verdict({.max_group_size = 256, .local_bytes = 16384, .float64 = true}),
              HasSubstr("local memory (it has 16384)"));
}

}  // namespace
}  // namespace orrery::physics
