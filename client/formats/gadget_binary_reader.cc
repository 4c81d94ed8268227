#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_numbers.h"
#include "client/formats/binary_reading.h"
#include "client/formats/gadget.h"
#include "client/formats/gadget_binary.h"

namespace orrery::formats {
namespace {

constexpr int64_t kClassicHeaderBytes = 256;
constexpr int64_t kLabelRecordBytes = 16;

// GADGET-4's header has 24 bytes a type, and 48 more. 0 if none is this long.
int64_t TypesInNewHeader(int64_t bytes) {
  const int64_t types = (bytes - 48) / 24;
  return types >= 1 && types <= kMostGadgetTypes && 24 * types + 48 == bytes ? types : 0;
}

struct Framing {
  std::endian order;
  bool labelled;
};

std::optional<Framing> FindFraming(std::string_view head) {
  if (head.size() < 8) return std::nullopt;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const int64_t bytes = LoadNumber<uint32_t>(head.data(), order);
    if (bytes == 8 && head.substr(4).starts_with("HEAD")) return Framing{order, true};
    if (bytes != kClassicHeaderBytes && TypesInNewHeader(bytes) == 0) continue;
    // A file that ends within a classic header is still told to be truncated.
    const bool closed = std::ssize(head) < bytes + 8
                            ? bytes == kClassicHeaderBytes
                            : head.substr(4 + bytes).starts_with(head.substr(0, 4));
    if (closed) return Framing{order, false};
  }
  return std::nullopt;
}

struct GadgetBlock {
  int64_t offset = 0;
  int64_t bytes = 0;
};

// One file's header, and where its arrays are.
class BlockIndex {
 public:
  static absl::StatusOr<BlockIndex> Make(const InputFile& file) {
    const std::optional<Framing> framing = FindFraming(file.head());
    if (!framing)
      return Malformed(file.name(), "it is no GADGET file, unlike its snapshot's others");
    BlockIndex index(file, *framing);
    RETURN_IF_ERROR(index.NextBlock("HEAD"));
    RETURN_IF_ERROR(index.ParseHeader());
    if (index.bodies_ > 0) RETURN_IF_ERROR(index.FindArrays());
    return index;
  }

  const GadgetHeader& header() const { return header_; }

  // The bodies of each type go to their place from `first`.
  template <typename T>
  absl::Status Load(const std::string& label, int64_t width, std::span<const int64_t> first,
                    std::vector<T>& values) const {
    const bool masses = label == "MASS";
    const auto block = blocks_.find(label);
    if (block == blocks_.end() || (masses && weighed_ == 0)) return absl::OkStatus();
    const NumberType stored{std::is_integral_v<T> ? NumberType::kUnsigned : NumberType::kReal,
                            block->second.bytes / (masses ? weighed_ : width * bodies_),
                            framing_.order};
    const ByteSource source = BytesFrom(file_, block->second.offset);
    for (size_t type = 0; type < first.size(); ++type) {
      if (masses && header_.masses[type] != 0) continue;
      const RecordField field{.offset = 0,
                              .type = stored,
                              .to = values.data() + width * first[type],
                              .keeps_bits = true};
      RETURN_IF_ERROR(ReadRecords(file_.name(), source, width * header_.counts[type], stored.bytes,
                                  {&field, 1}));
    }
    return absl::OkStatus();
  }

 private:
  BlockIndex(const InputFile& file, Framing framing) : file_(file), framing_(framing) {}

  absl::StatusOr<int64_t> MarkerAt(int64_t offset) const {
    std::array<char, 4> marker;
    RETURN_IF_ERROR(file_.ReadAt(offset, marker));
    return LoadNumber<uint32_t>(marker.data(), framing_.order);
  }

  // In format 2 the block has its own label.
  absl::Status NextBlock(std::string label) {
    if (framing_.labelled) {
      label.assign(4, ' ');
      RETURN_IF_ERROR(file_.ReadAt(next_ + 4, label));
      absl::StripTrailingAsciiWhitespace(&label);
      next_ += kLabelRecordBytes;
    }
    ASSIGN_OR_RETURN(const int64_t bytes, MarkerAt(next_));
    if (next_ + bytes + 8 > file_.size()) {
      return Truncated(file_.name(),
                       absl::StrCat("the block ", label, " claims ", bytes, " bytes, and ",
                                    file_.size() - next_ - 4, " are left"));
    }
    ASSIGN_OR_RETURN(const int64_t again, MarkerAt(next_ + 4 + bytes));
    if (again != bytes) {
      return Malformed(file_.name(),
                       absl::StrCat("the block ", label, " starts with the length ", bytes,
                                    " and ends with ", again, "; the file is damaged"));
    }
    blocks_.try_emplace(label, GadgetBlock{next_ + 4, bytes});
    next_ += bytes + 8;
    return absl::OkStatus();
  }

  absl::Status ParseHeader() {
    const GadgetBlock block = blocks_["HEAD"];
    const bool classic = block.bytes == kClassicHeaderBytes;
    const int64_t types = classic ? kGadgetTypes : TypesInNewHeader(block.bytes);
    if (types == 0) {
      return Malformed(file_.name(),
                       absl::StrCat("no GADGET has a header of ", block.bytes, " bytes"));
    }
    const char* bytes = file_.head().data() + block.offset;
    const auto real = [&](int64_t at) { return LoadNumber<double>(bytes + at, framing_.order); };
    const auto word = [&](int64_t at) -> uint64_t {
      return LoadNumber<uint32_t>(bytes + at, framing_.order);
    };
    const auto wide = [&](int64_t at) { return LoadNumber<uint64_t>(bytes + at, framing_.order); };
    const int64_t scalars = classic ? 72 : 24 * types;
    header_.time = real(scalars);
    header_.redshift = real(scalars + 8);
    header_.box = real(classic ? 128 : scalars + 16);
    header_.omega_matter = classic ? real(136) : 0;
    header_.files = static_cast<int32_t>(word(classic ? 124 : scalars + 24));
    for (int64_t type = 0; type < types; ++type) {
      const uint64_t count = classic ? word(4 * type) : wide(8 * type);
      // The totals' high words are not read: older codes leave anything in their place.
      const uint64_t total = classic ? word(96 + 4 * type) : wide(8 * (types + type));
      if (std::max(count, total) > kMostFileBodies) {
        return Truncated(file_.name(),
                         absl::StrCat("it counts ", std::max(count, total), " bodies"));
      }
      header_.counts.push_back(static_cast<int64_t>(count));
      header_.totals.push_back(static_cast<int64_t>(total));
      header_.masses.push_back(real((classic ? 24 : 16 * types) + 8 * type));
      bodies_ += header_.counts[type];
      if (header_.masses[type] == 0) weighed_ += header_.counts[type];
    }
    return absl::OkStatus();
  }

  // Whether a block follows, and not the end or some stray bytes.
  bool AnotherFollows() const {
    const int64_t bytes = MarkerAt(next_).value_or(0);
    if (framing_.labelled) return bytes == 8;
    const auto fits = [&](int64_t count) { return count > 0 && bytes % (4 * count) == 0; };
    return bytes > 0 && (fits(bodies_) || fits(header_.counts[0]));
  }

  absl::Status FindArrays() {
    std::vector<std::pair<std::string, int64_t>> needed = {
        {"POS", 3 * bodies_}, {"VEL", 3 * bodies_}, {"ID", bodies_}};
    if (weighed_ > 0) needed.emplace_back("MASS", weighed_);
    for (const auto& [label, numbers] : needed) {
      if (!framing_.labelled && next_ < file_.size()) RETURN_IF_ERROR(NextBlock(label));
    }
    constexpr size_t kMostBlocks = 256;
    for (size_t more = 0; more < kMostBlocks && AnotherFollows(); ++more) {
      const bool energy = more == 0 && header_.counts[0] > 0;
      RETURN_IF_ERROR(NextBlock(energy ? "U" : absl::StrCat("block ", blocks_.size() + 1)));
    }
    for (const auto& [label, block] : blocks_) header_.unused_arrays.insert(label);
    header_.unused_arrays.erase("HEAD");
    for (const auto& [label, numbers] : needed) {
      if (header_.unused_arrays.erase(label) == 0) {
        // Format 2 may do without ids, but a file that ends where they would start was cut.
        const bool goes_on = blocks_["VEL"].offset + blocks_["VEL"].bytes + 4 < next_;
        if (label == "ID" && framing_.labelled && next_ == file_.size() && goes_on) continue;
        return Truncated(file_.name(), absl::StrCat("it has no block ", label));
      }
      const int64_t bytes = blocks_[label].bytes;
      if (bytes != 4 * numbers && bytes != 8 * numbers) {
        return Truncated(file_.name(),
                         absl::StrCat("by its counts the block ", label, " has ", numbers,
                                      " numbers of 4 or 8 bytes, but it has ", bytes, " bytes"));
      }
    }
    if (blocks_.contains("ID")) header_.optional_arrays["ID"] = bodies_;
    header_.unsigned_ids = true;
    return absl::OkStatus();
  }

  const InputFile& file_;
  Framing framing_;
  GadgetHeader header_;
  int64_t bodies_ = 0;
  int64_t weighed_ = 0;  // Those whose masses are in a block.
  std::map<std::string, GadgetBlock> blocks_;
  int64_t next_ = 0;
};

absl::StatusOr<GadgetHeader> InspectBlocks(InputFile& file) {
  ASSIGN_OR_RETURN(const BlockIndex index, BlockIndex::Make(file));
  return index.header();
}

absl::Status LoadBlocks(InputFile& file, const GadgetHeader& piece, const GadgetHeader& whole,
                        std::span<const int64_t> first, Snapshot& bodies) {
  ASSIGN_OR_RETURN(const BlockIndex index, BlockIndex::Make(file));
  if (index.header().counts != piece.counts)
    return Malformed(file.name(), "it changed while it was read");
  RETURN_IF_ERROR(index.Load("POS", 3, first, bodies.position));
  RETURN_IF_ERROR(index.Load("VEL", 3, first, bodies.velocity));
  RETURN_IF_ERROR(index.Load("MASS", 1, first, bodies.mass));
  if (!whole.optional_arrays.contains("ID")) return absl::OkStatus();
  Allocate(bodies.id, std::ssize(bodies.mass));
  return index.Load("ID", 1, first, bodies.id);
}

}  // namespace

bool LooksLikeGadget(std::string_view head) { return FindFraming(head).has_value(); }

absl::StatusOr<Reading> ReadGadgetBinary(InputFile& file, const ReadOptions& /*options*/) {
  ASSIGN_OR_RETURN(Reading reading, ReadGadgetPieces(file, InspectBlocks, LoadBlocks));
  if (FindFraming(file.head()).value_or(Framing{}).labelled) reading.format = "gadget2";
  if (reading.snapshot.id.empty()) {
    reading.notes.push_back(file.name() +
                            ": it has no block ID, so the bodies have no ids; it may be cut short");
  }
  return reading;
}

}  // namespace orrery::formats
