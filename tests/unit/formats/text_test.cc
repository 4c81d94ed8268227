#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "client/formats/formats.h"

namespace orrery::formats {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kHeader = "mass,x,y,z,vx,vy,vz\n";
const std::string kFirst = "1.5,1,2,3,4,5,6\n";
const std::string kSecond = "0.25,-1,-2,-3,-4,-5,0.001\n";
const std::string kRows = kFirst + kSecond;
const Snapshot kBodies = {
    .mass = {1.5, 0.25}, .position = {1, 2, 3, -1, -2, -3}, .velocity = {4, 5, 6, -4, -5, 0.001}};

std::string With(const std::string& text, const char* from, const char* to) {
  return absl::StrReplaceAll(text, {{from, to}});
}

std::string Utf16(const std::string& ascii, bool little) {
  std::string bytes;
  for (const char c : ascii) bytes += little ? std::string{c, '\0'} : std::string{'\0', c};
  return bytes;
}

// Any finite doubles, the subnormal and the huge among them.
Snapshot RandomBodies(std::mt19937_64& random, int count) {
  const auto real = [&] {
    double value = NAN;
    while (!std::isfinite(value)) value = std::bit_cast<double>(random());
    return random() % 2 ? value : std::normal_distribution()(random);
  };
  Snapshot bodies;
  for (int body = 0; body < count; ++body) {
    bodies.mass.push_back(std::abs(real()));
    for (int axis = 0; axis < 3; ++axis) {
      bodies.position.push_back(real());
      bodies.velocity.push_back(real());
    }
  }
  return bodies;
}

class TextTest : public testing::Test {
 protected:
  TextTest() { fs::create_directories(folder_); }
  ~TextTest() override { fs::remove_all(folder_); }

  std::string Path(const char* name) const { return folder_ / name; }

  absl::StatusOr<Reading> Read(const std::string& text, const ReadOptions& options = {}) {
    std::FILE* file = std::fopen(Path("in.csv").c_str(), "w");
    std::fwrite(text.data(), 1, text.size(), file);
    std::fclose(file);
    return ReadBodies(Path("in.csv"), options);
  }

  Snapshot Bodies(const std::string& text, const ReadOptions& options = {}) {
    const absl::StatusOr<Reading> reading = Read(text, options);
    EXPECT_TRUE(reading.ok()) << reading.status() << "\n" << text.substr(0, 500);
    return reading.value_or(Reading()).snapshot;
  }

  std::string Error(const std::string& text, const ReadOptions& options = {}) {
    const absl::Status status = Read(text, options).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status << "\n" << text.substr(0, 500);
    return std::string(status.message());
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / absl::StrCat("formats-test-", getpid());
};

TEST_F(TextTest, EverySpellingGivesTheSameBodies) {
  const std::string clean = kHeader + kRows;
  const std::string spaced = With(kRows, ",", " ");
  const std::string mass_last = "1 2 3 4 5 6 1.5\n-1 -2 -3 -4 -5 0.001 0.25\n";
  const std::string european = With(With(clean, ",", ";"), ".", ",");
  const std::string texts[] = {
      clean,
      kRows,
      spaced,
      european,
      With(clean, ",", "\t"),
      With(clean, ",", "|"),
      With(clean, ",", " , "),
      With(kRows, ",", " \t\t "),
      With(european, ";", "\t"),
      With(european, ";", "  "),
      With(spaced, ".", ","),
      With(clean, "\n", "\r\n"),
      With(clean, "\n", "\r"),
      With(clean, "\n", ",\n"),
      With(kRows, "\n", ",,\n"),
      With(clean, "\n", "\n\n  \n,,,,,,\n"),
      With(kRows, "\n", " # a star\n"),
      clean.substr(0, clean.size() - 1),
      clean + "\x1a",
      "\xef\xbb\xbf" + kRows,
      "\xff\xfe" + Utf16(clean, true),
      "\xfe\xff" + Utf16(clean, false),
      Utf16(clean, true),
      "\"" + With(With(european, ";", "\",\""), "\n", "\"\n\"") + "\"",
      "```csv\n" + clean + "```\n",
      "sep=;\n" + european,
      "|" + With(With(kHeader + "---,---\n" + kRows, ",", "|"), "\n", "|\n|"),
      "Cluster 7, 2 bodies\nExported,2024-01-05\n,position,,,velocity,,\n" + clean,
      "A Plummer sphere\n" + spaced,
      "Run 2024-01-05 12:00:01\n" + spaced,
      "2\n" + spaced,
      "% one\n! two\n// three\n# x, y and z are in pc, as ever they were before\n" + kRows,
      kHeader + "kg,m,m,m,m/s,m/s,m/s\n" + kRows,
      "M,X/pc,pos_y,Z (pc),V_X,Vel Y,vz [km/s]\n" + kRows,
      "mass [kg] x [m] y [m] z [m] vx [m / s] vy [m / s] vz [m / s]\n" + spaced,
      "#Mass_[Msun] x_[pc] y_[pc] z_[pc] vx_[km/s] vy_[km/s] vz_[km/s]\n" + With(kRows, ",", "\t"),
      "vz,vy,vx,z,y,x,mass\n6,5,4,3,2,1,1.5\n0.001,-5,-4,-3,-2,-1,0.25\n",
      "# Columns: x y z vx vy vz m\n" + mass_last,
      "# 1 x\n# 2 y\n# 3 z\n# 4 vx\n# 5 vy\n# 6 vz\n# 7 mass\n" + mass_last,
      ",name," + kHeader + "0,\"Sun, the \"\"star\"\"\"," + kFirst + "1,Star #2," + kSecond,
      With("name," + kHeader + "Alpha 1," + kFirst + "," + kSecond, ",", "\t"),
      "Sun," + kFirst + "Earth," + kSecond,
      "position velocity mass\n" + mass_last,
      "# position velocity mass\n" + mass_last,
      "# Columns: pos [pc], vel [km/s] and mass\n" + mass_last,
      "r v m\n" + mass_last,
      "position,,,velocity,,,mass\n" + With(mass_last, " ", ","),
      "Initial mass, position and velocity of two stars\n" + spaced,
      "\"mass\" \"x\" \"y\" \"z\" \"vx\" \"vy\" \"vz\"\n" +
          With("\"1\"," + kFirst + "\"2\"," + kSecond, ",", " "),
      With(european, ";", ", "),
      With(With(kRows, ",", ", "), ".", ","),
      With(clean, ",", "\u00a0"),
      With(kRows, ",", " \u00a0 "),
      With(european, ";", "\xa0"),
      "1.5E+00 1.0E+002.0E+00 3. 4. 5. 6.\n2.5E-01-1.0E+00-2.0D+00-3.00-.4E+01-5.0+000 1.0-003\n",
      "\"" + With("# stars\n" + clean, "\n", "\"\r\n\"") + "\"",
      "\"" + With(With(european, ";", "\t"), "\n", "\";;\n\"") + "\"",
      "\"name," + With(kHeader + "\"\"a,b\"\"," + kFirst + "c," + kSecond, "\n", "\"\n\"") + "\"",
      With("range," + kHeader + "1.5-2.5," + kFirst + "2.5-3.5," + kSecond, ",", " "),
      "+1.5D0 1. 2d0 .3E+1 4 5 6\n2.5Q-1 \u22121 -2 -3 -4 -5 1.0-003\n"};
  for (const std::string& text : texts) EXPECT_EQ(Bodies(text), kBodies) << text;
}

TEST_F(TextTest, ReadsStellarEvolutionColumnsWithNamesakes) {
  const std::string header =
      "#Mass_[Msun]\tx_[pc]\t\ty_[pc]\tz_[pc]\tvx_[km/s]\tvy_[km/s]\tvz_[km/s]\t"
      "Mass(t=0)_[Msun]\tZ\t\tM_V_[mag]\td(B-V)\n";
  EXPECT_EQ(Bodies(header + With(With(kRows, "\n", ",,9,0.02,4,1\n"), ",", "\t")), kBodies);
}

// Far down a file, plain rows take a shorter way than those that end in a form feed.
TEST_F(TextTest, APlainRowReadsAsAnyOther) {
  const std::vector<std::string> cells = {"1",     "-1",   "0.5",   "-0.5",  "+2",    "1e3",
                                          "1e999", "nan",  "1.0D0", "1-100", "\"3\"", "",
                                          "1 2",   "0x10", " 4 ",   "1,5",   "1e",    "3000000000"};
  for (const char* separator : {",", " ", "\t", ";"}) {
    std::string top = With("id,mass,x,y,z,vx,vy,vz,type,eps,other,G[nbody]\n", ",", separator);
    for (int row = 0; row < 40; ++row) top += With("1,0.5,1,1,1,1,1,1,1,1,1,1\n", ",", separator);
    for (const int column : {0, 1, 2, 8, 9, 10, 11}) {
      for (const std::string& cell : cells) {
        std::string text = top;
        for (int i = 0; i < 12; ++i) text += (i > 0 ? separator : "") + (i == column ? cell : "1");
        const absl::StatusOr<Reading> plain = Read(text);
        const absl::StatusOr<Reading> full = Read(text + "\f");
        ASSERT_EQ(plain.status(), full.status()) << text.substr(top.size());
        if (plain.ok()) {
          EXPECT_EQ(plain->snapshot, full->snapshot) << text.substr(top.size());
        }
      }
    }
  }
}

TEST_F(TextTest, ADialectMayFirstShowFarDown) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 2 3 4 5 6 7\n", "2.5E-01-1.1E+00 3 4 5 6 7\n"},
      {"1 2 3 4 5 6 7\n", "0.25\u00a0-1.1 3 4 5 6 7\n"},
      {"1, 2, 3, 4, 5, 6, 7\n", "0,25, -1,1, 3, 4, 5, 6, 7\n"},
      {"1,2,3,4,5,6,7\n", "\"0.25,-1.1,3,4,5,6,7\"\n"}};
  for (const auto& [usual, last] : cases) {
    std::string text;
    for (int row = 0; row < 40; ++row) text += usual;
    const Snapshot bodies = Bodies(text + last);
    ASSERT_EQ(bodies.size(), 41) << last;
    EXPECT_EQ(bodies.mass.back(), 0.25);
    EXPECT_EQ(bodies.position[120], -1.1);
  }
}

TEST_F(TextTest, DialectsHideNoShortRow) {
  std::string commas;
  for (int row = 0; row < 40; ++row) commas += "1,5, 2, 3, 4, 5, 6, 7\n";
  EXPECT_THAT(Error(commas + "1,5, 2, 3, 4, 5, 6\n"), HasSubstr("line 41: 6 columns"));
  const std::string grouped = "1\u00a0234\t2\t3\t4\t5\t6";
  EXPECT_THAT(Bodies(grouped + "\t7\n").mass, ElementsAre(1234));
  EXPECT_THAT(Error(grouped + "\t7\n" + grouped), HasSubstr("line 2: 6 columns"));
  EXPECT_THAT(Error(kHeader + "1," + kFirst), HasSubstr("8 columns, expected 7"));
}

TEST_F(TextTest, WarnsOfWhatMayHaveBeenMisread) {
  const auto notes = [&](const std::string& text) { return Read(text).value_or(Reading()).notes; };
  std::string named = "name," + kHeader + "#1," + kFirst + "Sun," + kFirst + "#2," + kFirst;
  for (int row = 0; row < 40; ++row) named += "\"#3\"," + kFirst;
  EXPECT_THAT(notes(named + "!4," + kFirst + "# the end\n"),
              ElementsAre(HasSubstr("lines 2, 4, 45: left out"), HasSubstr("not used: name")));
  EXPECT_THAT(notes("# The positions, velocities and masses of two stars\n" + kRows),
              ElementsAre(HasSubstr("suggests another order")));
  EXPECT_THAT(notes("# The masses, positions and velocities of stars\n" + kRows + "#" + kFirst),
              ElementsAre());
}

TEST_F(TextTest, WarnsOfACutInTheLastNumberAndOfNoWholeFile) {
  const auto cut = [&](const std::string& text) { return !Read(text).value().notes.empty(); };
  std::mt19937_64 random(6);
  for (int round = 0; round < 40; ++round) {
    const int style = round % 4;
    std::string text;
    for (int cell = 0; cell < 7 * (10 + round % 30); ++cell) {
      const double value = std::uniform_real_distribution(1.1, 9.9)(random);
      text += cell == 0 ? "" : cell % 7 == 0 ? "\n" : " ";
      text += style == 0   ? absl::StrFormat("%.6f", value)
              : style == 1 ? absl::StrFormat("%.8e", value / 100)
              : style == 2 ? absl::StrFormat("%.17g", value)
                           : absl::StrFormat("%g", value);
    }
    EXPECT_FALSE(cut(text)) << text;
    EXPECT_FALSE(cut(text + "\n1 0.5 0 0 0 0 0.5")) << text;
    if (style == 3) continue;
    text.resize(style == 2 ? text.rfind('.') + 4 : text.size() - 1);
    EXPECT_TRUE(cut(text)) << text;
    EXPECT_FALSE(cut(text + "\n")) << text;
  }
}

TEST_F(TextTest, KeepsIdsAndTypes) {
  EXPECT_THAT(Bodies("-1," + kFirst + "-1," + kSecond).id, ElementsAre(-1, -1));
  EXPECT_THAT(Bodies("1.0e+00," + kFirst + "9007199254740993," + kSecond).id,
              ElementsAre(1, 9007199254740993));
  EXPECT_THAT(Bodies("Type," + kHeader + "4," + kFirst + "1," + kSecond).type, ElementsAre(4, 1));
}

TEST_F(TextTest, ErrorsNameThePlaceAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {kHeader + kFirst + "1,2,3,4,5,6\n",
       "in.csv line 3: 6 columns, expected 7 (mass x y z vx vy vz)"},
      {kRows + "1,2,3,4,5,6,7,8\n", "line 3: 8 columns, expected 7"},
      {kRows + "1,nan,3,4,5,6,7\n", "line 3, column 2 (x): \"nan\" is NaN"},
      {kRows + "1,2,3,4,5,6,-Inf\n", "line 3, column 7 (vz): \"-Inf\" is infinite"},
      {kRows + "1,2,1e999,4,5,6,7\n", "column 3 (y): \"1e999\" is infinite"},
      {kRows + "-1,2,3,4,5,6,7\n", "line 3, column 1 (mass): \"-1\" is a negative mass"},
      {kRows + "1,2,,4,5,6,7\n", "column 3 (y): the value is missing"},
      {kRows + "1,2,3,0x10,5,6,7\n", "\"0x10\" is not a number"},
      {kRows + "#N/A,2,3,4,5,6,7\n", "line 3, column 1"},
      {kHeader + kRows + kHeader + kRows, "line 4, column 1"},
      {"1 2 3\n4 5 6\n", "line 1: 3 columns, expected 7"},
      {"mass,x,y,z,vx,vy\n1,2,3,4,5,6\n", "line 1: no column for vz"},
      {"# x y z vx vy vz weight\n" + kRows, "line 1: no column for mass"},
      {"mass,x [pc],y [kpc],z,vx,vy,vz\n" + kRows, "different units"},
      {"3\n" + kRows, "line 1: \"3\" is neither a body nor the count"},
      {"name," + kHeader + "\"two\nlines\"," + kRows, "line 2: a quote is not closed"},
      {"", "holds no bodies"},
      {kHeader, "holds no bodies"},
      {std::string("\x89PNG\r\n\x1a\n\0\0\0\1\2", 13), "binary file"},
      {std::string(3 << 20, '1'), "line 1: longer than 1 MiB"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Error(text), HasSubstr(message));
  EXPECT_THAT(std::string(ReadBodies(Path("absent")).status().message()),
              HasSubstr("No such file"));
}

TEST_F(TextTest, AmbiguityIsAnError) {
  const std::string texts[] = {"1,234;1;2;3;4;5;6\n",
                               "1,5;1.5;2;3;4;5;6\n",
                               "1.5;1;2;3;4;5;6\n1,234;1;2;3;4;5;6\n",
                               "0.5,1,2,3,4,5,6,0.01\n",
                               "1,1,2,3,4,5,6,0.01\n1,2,2,3,4,5,6,0.01\n",
                               "a,b,c,d,e,f,g\n" + kRows,
                               "m," + kHeader + "1," + kFirst};
  for (const std::string& text : texts) EXPECT_THAT(Error(text), HasSubstr("ambiguous"));
}

TEST_F(TextTest, OptionsSettleAmbiguity) {
  const std::string row = "1,234;1.000;2;3;4;5;6\n";
  EXPECT_THAT(Bodies(row, {.decimal_mark = DecimalMark::kComma}).mass, ElementsAre(1.234));
  EXPECT_THAT(Bodies(row, {.decimal_mark = DecimalMark::kComma}).position, ElementsAre(1000, 2, 3));
  EXPECT_THAT(Bodies(row, {.decimal_mark = DecimalMark::kPoint}).mass, ElementsAre(1234));
  EXPECT_THAT(Bodies("1,234;0,5;2;3;4;5;6\n").mass, ElementsAre(1.234));
  EXPECT_THAT(Bodies("1 234,5;0,5;2;3;4;5;6\n").mass, ElementsAre(1234.5));
  EXPECT_THAT(Bodies("1,234.5;0.5;2;3;4;5;6\n").mass, ElementsAre(1234.5));
  EXPECT_EQ(
      Bodies("a,b,c,d,e,f,g,h\n" + With(kRows, "\n", ",9\n"), {.columns = "m,x,y,z,vx,vy,vz,age"}),
      kBodies);
}

TEST_F(TextTest, ADamagedFirstRowIsNeverATitle) {
  for (const char* row :
       {"1,2,3\n", "1.5\n", "abc,1,2,3,4,5,6\n", "l,O,O,O,1,1,O\n", "1;2;3;4;5;6;7\n",
        "1.5/1/2/3/4/5/6\n", "NaN,NaN,NaN,NaN,NaN,NaN,NaN\n", "?,?,?,?,?,?,?\n", "1.5,abc\n"}) {
    EXPECT_THAT(Error(row + kRows), HasSubstr("line 1")) << row;
    EXPECT_THAT(Error(absl::StrCat(kHeader, row, kRows)), HasSubstr("line 2")) << row;
  }
}

TEST_F(TextTest, SkipsBadRowsWhenAsked) {
  const std::string text = kHeader + "1,nan,3,4,5,6,7\n" + kRows + "total,2\n";
  EXPECT_THAT(Error(text), HasSubstr("lines 2, 5, or pass --skip-bad-rows"));
  const absl::StatusOr<Reading> reading = Read(text, {.skip_bad_rows = true});
  ASSERT_TRUE(reading.ok());
  EXPECT_EQ(reading->snapshot, kBodies);
  EXPECT_EQ(reading->skipped_rows, 2);
  EXPECT_THAT(reading->notes, ElementsAre(HasSubstr("skipped 2 of 4 rows (lines 2, 5)")));
}

TEST_F(TextTest, WrittenFilesReadBackAsTheSameBits) {
  std::mt19937_64 random(1);
  for (const char* name : {"out.csv", "out.TSV", "out.txt"}) {
    Snapshot bodies = RandomBodies(random, 5000);
    for (int body = 0; body < 5000; ++body) {
      bodies.id.push_back(static_cast<int64_t>(random()));
      bodies.type.push_back(static_cast<int32_t>(random()));
    }
    ASSERT_TRUE(WriteBodies(Path(name), bodies).ok());
    EXPECT_TRUE(Bodies(*ReadFile(Path(name))) == bodies) << name;
  }
}

// Some files span several of the reader's blocks, so that line ends fall on their edges.
TEST_F(TextTest, RandomDialectsGiveTheSameBodies) {
  std::mt19937_64 random(2);
  const auto pick = [&](std::initializer_list<const char*> all) {
    return std::string(all.begin()[random() % all.size()]);
  };
  for (int round = 0; round < 300; ++round) {
    const Snapshot bodies = RandomBodies(random, round % 30 == 0 ? 5000 : 1 + random() % 20);
    const std::string separator = pick({",", ", ", ";", "\t", " ", "   ", "|"});
    const std::string quote = pick({"", "", "\""});
    const std::string mark = separator[0] == ',' && quote.empty() ? "." : pick({".", ","});
    const std::string exponent = pick({"e", "E", "D"});
    const std::string end = pick({"\n", "\r\n", "\r", "\n\n"});
    std::string text = pick({"", "Initial conditions\n", "# made by hand\n"});
    if (random() % 2) text += With(With(kHeader, ",", separator.c_str()), "\n", end.c_str());
    for (size_t body = 0; body < bodies.mass.size(); ++body) {
      for (size_t column = 0; column < 7; ++column) {
        const double value =
            column == 0
                ? bodies.mass[body]
                : (column < 4 ? bodies.position : bodies.velocity)[3 * body + (column - 1) % 3];
        absl::StrAppend(
            &text, quote,
            absl::StrReplaceAll(absl::StrFormat("%.16e", value), {{".", mark}, {"e", exponent}}),
            quote, column < 6 ? separator : end);
      }
    }
    if (random() % 3 == 0) text = "\xff\xfe" + Utf16(text, true);
    ASSERT_TRUE(Bodies(text) == bodies) << "round " << round;
  }
}

TEST_F(TextTest, LineNumbersHoldWhereverCrLfMeetsABlockEdge) {
  for (int shift = 0; shift < 17; ++shift) {
    std::string text(shift, ' ');
    for (int row = 0; row < 16000; ++row) text += "1.5,1,2,3,4,5,6\r\n";
    EXPECT_THAT(Error(text + "oops\r\n"), HasSubstr("line 16001:"));
  }
}

// One byte can turn a row into a comment or into another row, but never make it vanish otherwise.
TEST_F(TextTest, ADamagedByteNeverLosesABodySilently) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 3000; ++round) {
    std::string text =
        With(absl::StrCat(round % 2 ? kHeader : "", kRows, kRows), ",", round % 3 ? "," : " ");
    const auto byte = static_cast<char>(random());
    if (byte == '#' || byte == '%' || byte == '!') continue;
    text[random() % text.size()] = byte;
    if (const auto reading = Read(text); reading.ok()) {
      ASSERT_EQ(reading->snapshot.size(), 4) << text;
    }
  }
}

TEST_F(TextTest, WritesTheArraysThatThereAre) {
  ASSERT_TRUE(
      WriteBodies(Path("f.csv"), {.acceleration = {0.1, -2, 3e-30}, .potential = {-1}}).ok());
  EXPECT_EQ(*ReadFile(Path("f.csv")), "ax,ay,az,potential\n0.1,-2,3e-30,-1\n");
  ASSERT_TRUE(WriteBodies(Path("b.csv"), kBodies).ok());
  EXPECT_EQ(*ReadFile(Path("b.csv")), kHeader + kRows);
}

TEST_F(TextTest, AFailedWriteKeepsTheOldFile) {
  ASSERT_TRUE(WriteBodies(Path("out.csv"), kBodies).ok());
  std::mt19937_64 random(4);
  rlimit old = {};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small = {4096, old.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = WriteBodies(Path("out.csv"), RandomBodies(random, 1000)).status();
  setrlimit(RLIMIT_FSIZE, &old);
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(*ReadFile(Path("out.csv")), kHeader + kRows);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(TextTest, WritingFollowsLinksAndKeepsPermissions) {
  fs::create_symlink("real.csv", Path("link.csv"));
  ASSERT_TRUE(WriteBodies(Path("link.csv"), kBodies).ok());
  fs::permissions(Path("real.csv"), fs::perms::owner_read | fs::perms::owner_write);
  ASSERT_TRUE(WriteBodies(Path("link.csv"), kBodies).ok());
  EXPECT_TRUE(fs::is_symlink(Path("link.csv")));
  EXPECT_EQ(fs::status(Path("real.csv")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(TextTest, SystemsRadiiAndUnitsComeBackFromEveryLayout) {
  std::mt19937_64 random(5);
  Snapshot bodies = RandomBodies(random, 6);
  bodies.radius = {0, 1, 2, 3, 4, 5.5};
  bodies.absorbed = {0, 1, 0, 0, 0, 1};
  bodies.system = {0, 0, 1, 2, 3, 4};
  bodies.system_names = {"7", "a \"b\", c #1", "=1+1", "007", "Kepler-11"};
  bodies.units = "pc/km/s/Msun";
  bodies.gravitational_constant = 4.3e-3;
  for (const char* name : {"out.csv", "out.tsv", "out.txt"}) {
    ASSERT_TRUE(WriteBodies(Path(name), bodies).ok());
    EXPECT_EQ(ReadBodies(Path(name)).value().snapshot, bodies) << name;
  }
}

TEST_F(TextTest, EverySpellingOfElementsGivesTheSameBodies) {
  const Snapshot clean = Bodies("mass,a,e,inc\n1,0,0,0\n0.5,2,0.25,90\n");
  ASSERT_THAT(clean.position, ElementsAre(-0.5, 0, 0, 1, 0, 0));
  for (const char* text : {
           "m a e i\n1\n0.5 2 0.25 90\n",
           "# m a e i\n1\n0.5 2 0.25 90\n",
           "# name m a e i\nSun 1\nb 0.5 2 0.25 90\n",
           "Run 3\nName\tMass\tSemi-major axis\te\ti (deg)\nA b\t1\t\t\t\nc\t0.5\t2\t0.25\t90\n",
           "mass;a;e;inc\n1;-;NA;nan\n0,5;2;0,25;90\n",
           "mass,q,e,inc_rad\n1,,,\n0.5,1.5,0.25,1.5707963267948966\n",
           "mass,period,a,e,inc,M\n1\n0.5,99,2,0.25,90,360\n",
           "mass,a,e,inc\nMsun,au,-,rad\n1\n0.5,2,0.25,1.5707963267948966\n",
           "M [Msun],a_au,e,inc\n1\n0.5,2,0.25,90\n",
       }) {
    EXPECT_EQ(Bodies(text), clean) << text;
  }
  EXPECT_EQ(Bodies("1,0,0,0\n0.5,2,0.25,90\n", {.columns = "m,a,e,i"}), clean);
  EXPECT_EQ(Bodies("1\n0.5 2 0.25 90\n", {.columns = "m,a,e,i"}), clean);
  // Beside positions, and in prose, these letters are no elements.
  EXPECT_EQ(Bodies("a,e," + kHeader + "9,9," + kFirst + "9,9," + kSecond), kBodies);
  EXPECT_EQ(Bodies("# I made a mass model of M31\n" + kRows), kBodies);
}

TEST_F(TextTest, CheckingAnOutputChangesNothing) {
  EXPECT_TRUE(CheckWritable(Path("new.csv")).ok());
  EXPECT_TRUE(fs::is_empty(folder_));
  EXPECT_THAT(std::string(CheckWritable(Path("new.xyz")).message()), HasSubstr(".csv, .tsv"));
  EXPECT_TRUE(absl::IsInvalidArgument(CheckWritable(Path("absent/new.csv"))));
  EXPECT_TRUE(absl::IsInvalidArgument(CheckWritable(folder_)));
}

}  // namespace
}  // namespace orrery::formats
