#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_numbers.h"
#include "client/formats/binary_reading.h"
#include "client/formats/line_reader.h"
#include "client/formats/text_fields.h"
#include "client/formats/tipsy.h"

namespace orrery::formats {
namespace {

// A record has a mass, a position and a velocity; then `extras` float32, the last being phi.
struct TipsyFamily {
  int32_t type;
  int64_t extras;
  int64_t softening;  // Which of them.
};
constexpr TipsyFamily kTipsyFamilies[] = {{0, 5, 2}, {1, 2, 0}, {4, 4, 2}};
constexpr int64_t kShortTipsyHeader = 28;

struct TipsyLayout {
  std::endian order = std::endian::big;
  std::array<int64_t, 3> counts = {};  // By family.
  int64_t header_bytes = 32;
  uint32_t pad = 0;
  int64_t position_bytes = 4;  // Of one number.
  int64_t velocity_bytes = 4;

  int64_t bodies() const { return counts[0] + counts[1] + counts[2]; }
  int64_t extras_offset() const { return 4 + 3 * (position_bytes + velocity_bytes); }
  int64_t RecordBytes(int family) const {
    return extras_offset() + 4 * kTipsyFamilies[family].extras;
  }
  int64_t FileBytes() const {
    return header_bytes + counts[0] * RecordBytes(0) + counts[1] * RecordBytes(1) +
           counts[2] * RecordBytes(2);
  }
};

std::optional<std::endian> FindTipsyOrder(std::string_view head) {
  if (std::ssize(head) < kShortTipsyHeader) return std::nullopt;
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    const auto word = [&](int at) { return LoadNumber<uint32_t>(head.data() + at, order); };
    if (word(12) >= 1 && word(12) <= 3 && word(8) == word(16) + word(20) + word(24)) return order;
  }
  return std::nullopt;
}

// Tipsy's own files may hold one output after another.
bool AnotherTipsyFollows(const InputFile& file, const TipsyLayout& layout) {
  std::string head(kShortTipsyHeader, '\0');
  return file.ReadAt(layout.FileBytes(), head).ok() && FindTipsyOrder(head) == layout.order &&
         LoadNumber<uint32_t>(&head[8]) != 0;
}

// Only the file's size tells. If one vector is float64, it is taken to be the position.
absl::StatusOr<TipsyLayout> FindTipsyLayout(const InputFile& file, Reading& reading) {
  const std::string_view head = file.head();
  TipsyLayout plain{.order = FindTipsyOrder(head).value_or(std::endian::big)};
  if (head.size() >= 32) plain.pad = LoadNumber<uint32_t>(head.data() + 28, plain.order);
  TipsyLayout vast = plain;  // pkdgrav keeps a fifth byte of each count in the pad.
  for (int64_t family = 0; family < 3; ++family) {
    plain.counts[family] = LoadNumber<uint32_t>(head.data() + 16 + 4 * family, plain.order);
    vast.counts[family] =
        plain.counts[family] + (int64_t{plain.pad >> 8 * (family + 1) & 0xff} << 32);
  }
  TipsyLayout unpadded = plain;
  unpadded.header_bytes = kShortTipsyHeader;
  unpadded.pad = 0;
  std::vector<TipsyLayout> usual = {plain};
  // Without a pad, a mass is in its place. Else this is a padded file that lacks its last bytes.
  const float mass = std::bit_cast<float>(plain.pad);
  if (std::isnormal(mass) && mass > 0) usual.push_back(unpadded);
  for (TipsyLayout layout : {plain, usual.back(), vast}) {
    for (int wide_vectors = 0; wide_vectors <= 2; ++wide_vectors) {
      layout.position_bytes = wide_vectors > 0 ? 8 : 4;
      layout.velocity_bytes = wide_vectors > 1 ? 8 : 4;
      // The sizes differ by 4 bytes or more. Less is stray, as a line's end.
      const int64_t beyond = file.size() - layout.FileBytes();
      if (beyond >= 0 && beyond < 4) return layout;
    }
  }
  for (const TipsyLayout& layout : usual) {
    if (!AnotherTipsyFollows(file, layout)) continue;
    reading.notes.push_back(file.name() + ": it holds several snapshots, and the first is read");
    return layout;
  }
  return Truncated(
      file.name(),
      absl::StrCat("the ", plain.bodies(), " bodies of its Tipsy header need ", plain.FileBytes(),
                   " bytes, or 12 more each for a float64 vector, and it has ", file.size()));
}

using TipsyParameters = std::map<std::string, std::string>;

TipsyParameters ParseTipsyParameters(const std::string& path) {
  TipsyParameters parameters;
  absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return parameters;
  LineReader lines(*file);
  for (std::string_view line; lines.Next(line);) {
    const std::vector<std::string_view> sides = SplitFields(line.substr(0, line.find('#')), '=');
    if (sides.size() == 2) parameters[std::string(sides[0])] = sides[1];
  }
  return parameters;
}

// Those of the .param file beside the snapshot that has its name, or names it as input or output.
TipsyParameters FindTipsyParameters(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty()) return {};
  const fs::path name = fs::path(path).filename();
  std::error_code error;
  std::set<fs::path> candidates;
  for (fs::directory_iterator entry(fs::absolute(path, error).parent_path(), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().extension() == ".param" && entry->is_regular_file(ignored)) {
      candidates.insert(entry->path());
    }
  }
  for (const fs::path& candidate : candidates) {
    TipsyParameters parameters = ParseTipsyParameters(candidate);
    if (candidate.stem() == name || candidate.stem() == name.stem() ||
        fs::path(parameters["achOutName"]).filename() == name.stem() ||
        fs::path(parameters["achInFile"]).filename() == name) {
      return parameters;
    }
  }
  return {};
}

// 0 if it is not given.
double TipsyParameter(const TipsyParameters& parameters, const char* name) {
  const auto found = parameters.find(name);
  double value = 0;
  return found != parameters.end() && absl::SimpleAtod(found->second, &value) ? value : 0;
}

// `id` gets the bits of phi, or in a file of Bonsai's those of eps and phi.
absl::Status ReadTipsyRecords(const InputFile& file, const TipsyLayout& layout, Snapshot& bodies) {
  const int64_t count = layout.bodies();
  Allocate(bodies.mass, count);
  Allocate(bodies.position, 3 * count);
  Allocate(bodies.velocity, 3 * count);
  Allocate(bodies.softening, count);
  Allocate(bodies.id, count);
  Allocate(bodies.type, count);
  const auto real = [&](int64_t bytes) {
    return NumberType{NumberType::kReal, bytes, layout.order};
  };
  const NumberType id{NumberType::kUnsigned, layout.pad == 2 ? 8 : 4, layout.order};
  const ByteSource source = BytesFrom(file, layout.header_bytes);
  int64_t first = 0;
  for (int family = 0; family < 3; first += layout.counts[family++]) {
    const int64_t bytes = layout.RecordBytes(family);
    std::vector<RecordField> fields = {
        {0, real(4), bodies.mass.data() + first},
        {layout.extras_offset() + 4 * kTipsyFamilies[family].softening, real(4),
         bodies.softening.data() + first},
        {.offset = bytes - id.bytes,
         .type = id,
         .to = bodies.id.data() + first,
         .keeps_bits = true}};
    for (int64_t axis = 0; axis < 3 && layout.counts[family] > 0; ++axis) {
      fields.push_back({4 + axis * layout.position_bytes, real(layout.position_bytes),
                        &bodies.position[3 * first + axis], 3});
      fields.push_back({4 + 3 * layout.position_bytes + axis * layout.velocity_bytes,
                        real(layout.velocity_bytes), &bodies.velocity[3 * first + axis], 3});
    }
    RETURN_IF_ERROR(ReadRecords(file.name(), source, layout.counts[family], bytes, fields));
    std::fill_n(bodies.type.begin() + first, layout.counts[family], kTipsyFamilies[family].type);
  }
  return absl::OkStatus();
}

// Numbers that are cut at the wrong places have exponents from all over the range.
absl::StatusOr<int64_t> CountWildNumbers(const InputFile& file, TipsyLayout layout) {
  int64_t left = 4096;
  for (int64_t& count : layout.counts) left -= count = std::min(count, left);
  Snapshot sample;
  RETURN_IF_ERROR(ReadTipsyRecords(file, layout, sample));
  const auto wild = [](double x) { return x != 0 && !(std::abs(x) > 1e-15 && std::abs(x) < 1e15); };
  return std::ranges::count_if(sample.position, wild) +
         std::ranges::count_if(sample.velocity, wild);
}

absl::Status ChooseWideVector(const InputFile& file, const TipsyParameters& parameters,
                              TipsyLayout& layout, Reading& reading) {
  TipsyLayout other = layout;
  std::swap(other.position_bytes, other.velocity_bytes);
  bool velocities = TipsyParameter(parameters, "bDoubleVel") != 0;
  if (velocities == (TipsyParameter(parameters, "bDoublePos") != 0)) {
    ASSIGN_OR_RETURN(const int64_t wild, CountWildNumbers(file, layout));
    ASSIGN_OR_RETURN(const int64_t otherwise_wild, CountWildNumbers(file, other));
    velocities = otherwise_wild < wild;
    if (2 * std::min(wild, otherwise_wild) >= std::max(wild, otherwise_wild)) {
      return Malformed(
          file.name(),
          "either its positions or its velocities are float64, which is ambiguous; "
          "put bDoublePos = 1 or bDoubleVel = 1 in a file of the same name with .param added");
    }
    reading.notes.push_back(absl::StrCat(file.name(), ": by their values, its ",
                                         velocities ? "velocities" : "positions",
                                         " are float64, and the rest float32"));
  }
  if (velocities) layout = other;
  return absl::OkStatus();
}

// Bonsai's ids lie where others have a potential. As floats its older ones would be tiny and
// positive; but so is much of the memory that some writers leave there, which repeats itself.
bool HoldsBonsaiIds(const TipsyLayout& layout, const std::vector<int64_t>& bits) {
  constexpr int64_t kBitsOfTinyFloat = 1 << 29;  // 1e-19.
  const auto [least, most] = std::ranges::minmax(bits);
  if (least < 0 || least == most) return false;
  if (layout.pad == 2) return true;
  if (most >= kBitsOfTinyFloat) return false;
  constexpr int64_t kSample = 4096;
  std::vector<int64_t> sample(bits.begin(), bits.begin() + std::min(std::ssize(bits), kSample));
  std::ranges::sort(sample);
  return std::ranges::adjacent_find(sample) == sample.end();
}

void SortOutIds(const std::string& name, const TipsyLayout& layout, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  const bool ids = HoldsBonsaiIds(layout, bodies.id);
  if (!ids) bodies.id = std::vector<int64_t>();
  const auto length = [](double eps) {
    return eps == 0 || (eps > 0 && std::isnormal(static_cast<float>(eps)));
  };
  const bool overwritten = ids && layout.pad == 2;
  const bool sound = std::ranges::all_of(bodies.softening, length);
  if (!overwritten && !sound) {
    reading.notes.push_back(name + ": its softenings are left out, as some are no lengths");
  }
  if (overwritten || !sound || std::ranges::max(bodies.softening) == 0) {
    bodies.softening = std::vector<double>();
  }
}

// G is 1, so the units of length and mass give that of speed.
void ApplyTipsyParameters(const std::string& name, const TipsyParameters& parameters,
                          Reading& reading) {
  constexpr double kKiloparsec = 3.0856775814913673e21;
  constexpr double kSunsGm = 1.3271244e26;
  Snapshot& bodies = reading.snapshot;
  const double length = kKiloparsec * TipsyParameter(parameters, "dKpcUnit");
  const double suns = TipsyParameter(parameters, "dMsolUnit");
  if (length > 0 && suns > 0) {
    bodies.unit_sizes = {length, suns * kSunsGm / 6.6743e-8, std::sqrt(suns * kSunsGm / length)};
    bodies.gravitational_constant = 1;
  }
  if (TipsyParameter(parameters, "bComove") != 0) {
    NoteCosmological(name, "bComove = 1", reading);
    reading.notes.back() += ", and its time, being the scale factor, is left out";
    bodies.time.reset();
  } else if (TipsyParameter(parameters, "bPeriodic") != 0) {
    NotePeriodic(name, "bPeriodic = 1", reading);
  }
}

}  // namespace

bool LooksLikeTipsy(std::string_view head) { return FindTipsyOrder(head).has_value(); }

absl::StatusOr<Reading> ReadTipsy(InputFile& file, const ReadOptions& /*options*/) {
  Reading reading;
  ASSIGN_OR_RETURN(TipsyLayout layout, FindTipsyLayout(file, reading));
  if (layout.bodies() == 0) return reading;
  const TipsyParameters parameters = FindTipsyParameters(file.path());
  if (layout.position_bytes != layout.velocity_bytes) {
    RETURN_IF_ERROR(ChooseWideVector(file, parameters, layout, reading));
  }
  RETURN_IF_ERROR(ReadTipsyRecords(file, layout, reading.snapshot));
  SortOutIds(file.name(), layout, reading);
  reading.snapshot.time = LoadNumber<double>(file.head().data(), layout.order);
  NoteGas(file.name(), layout.counts[0], reading);
  ApplyTipsyParameters(file.name(), parameters, reading);
  return reading;
}

}  // namespace orrery::formats
