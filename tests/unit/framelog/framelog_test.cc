#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "proto/arrays.h"
#include "server/framelog/reader.h"
#include "server/framelog/writer.h"

namespace orrery::framelog {
namespace {

v1::Bodies Chunk(int count, double first) {
  std::vector<double> masses(count);
  std::iota(masses.begin(), masses.end(), first);
  v1::Bodies chunk;
  SetArray<double>(masses, 1, *chunk.mutable_mass());
  return chunk;
}

absl::StatusOr<std::vector<double>> Masses(const std::filesystem::path& folder,
                                           const Extent& extent) {
  std::vector<double> masses;
  for (Reader reader(folder, extent); !reader.done();) {
    v1::Bodies chunk;
    if (absl::Status status = reader.Next(chunk); !status.ok()) return status;
    AppendArray(chunk.mass(), masses);
  }
  return masses;
}

TEST(ReaderTest, ArraysThatAreNotAsStoredAreDataLossUnderARightChecksum) {
  const auto count = [](v1::Bodies chunk) {
    Writer writer;
    EXPECT_TRUE(writer.Append(chunk).ok());
    return Reader("", writer.EndSet()).NextBodies(chunk);
  };
  v1::Bodies chunk = Chunk(2, 1);
  EXPECT_EQ(count(chunk).value_or(0), 2);
  SetArray<float>(std::vector{NAN, NAN}, 1, *chunk.mutable_type());
  EXPECT_TRUE(absl::IsDataLoss(count(chunk).status()));
  SetArray<int32_t>(std::vector{1}, 1, *chunk.mutable_type());
  EXPECT_TRUE(absl::IsDataLoss(count(chunk).status()));
}

class FrameLogTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  static Extent Write(Writer& writer, double first) {
    EXPECT_TRUE(writer.Append(Chunk(2, first)).ok());
    EXPECT_TRUE(writer.Append(Chunk(1, first + 2)).ok());
    Extent extent = writer.EndSet();
    EXPECT_TRUE(writer.Sync().ok());
    return extent;
  }

  const std::filesystem::path folder_ = testing::TempDir() + "framelog-" + std::to_string(getpid());
};

TEST_F(FrameLogTest, ReadsEachSetFromAFileOrInline) {
  for (const bool in_file : {false, true}) {
    Writer writer = in_file ? Writer(folder_ / "segment") : Writer();
    const Extent first = Write(writer, 1);
    const Extent second = Write(writer, 10);
    EXPECT_EQ(Masses(folder_, second).value(), (std::vector<double>{10, 11, 12}));
    EXPECT_EQ(Masses(folder_, first).value(), (std::vector<double>{1, 2, 3}));
    EXPECT_EQ(first.records().empty(), in_file);
  }
}

TEST_F(FrameLogTest, FindsEveryFlippedBit) {
  Writer writer;
  const Extent good = Write(writer, 1);
  for (int64_t bit = 0; bit < 8 * good.length(); ++bit) {
    Extent bad = good;
    (*bad.mutable_records())[bit / 8] ^= static_cast<char>(1 << bit % 8);
    ASSERT_TRUE(absl::IsDataLoss(Masses(folder_, bad).status())) << bit;
  }
}

TEST_F(FrameLogTest, FindsMisplacedCutAndMissingRecords) {
  Writer writer(folder_ / "segment");
  const Extent first = Write(writer, 1);
  const Extent second = Write(writer, 10);
  const File file = File::Open(folder_ / "segment", O_RDWR).value();
  const std::string bytes = ReadFile(file.path()).value();

  ASSERT_TRUE(file.WriteAt(second.offset(), bytes.substr(0, first.length())).ok());
  EXPECT_TRUE(absl::IsDataLoss(Masses(folder_, second).status()));
  ASSERT_TRUE(file.Resize(first.length() - 1).ok());
  EXPECT_TRUE(absl::IsDataLoss(Masses(folder_, first).status()));
  std::filesystem::remove(file.path());
  EXPECT_TRUE(absl::IsDataLoss(Masses(folder_, first).status()));
}

}  // namespace
}  // namespace orrery::framelog
