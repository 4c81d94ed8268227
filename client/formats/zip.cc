#include "client/formats/zip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"

namespace orrery::formats {
namespace {

constexpr std::string_view kZipLocal = "PK\3\4";
constexpr std::string_view kZipEntry = "PK\1\2";
constexpr std::string_view kZipEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr uint16_t kZip64Version = 45;

absl::Status DamagedZip(const InputFile& file, const std::string& evidence) {
  return absl::InvalidArgumentError(absl::StrCat(
      file.name(), " is truncated or damaged: ", evidence, "; copy or write it again"));
}

// The `bytes` at `offset`, which must start with `signature`.
absl::StatusOr<std::string> ReadZipRecord(const InputFile& file, uint64_t offset, uint64_t bytes,
                                          std::string_view signature) {
  const auto size = static_cast<uint64_t>(file.size());
  std::string record;
  if (offset <= size && bytes <= size - offset) {
    record.resize(bytes);
    RETURN_IF_ERROR(file.ReadAt(static_cast<int64_t>(offset), record));
    if (record.starts_with(signature)) return record;
  }
  return DamagedZip(file, "its ZIP directory points at nothing");
}

struct ZipDirectory {
  uint64_t offset;
  uint64_t members;
};

absl::StatusOr<ZipDirectory> FindZipDirectory(const InputFile& file) {
  constexpr int64_t kEndBytes = 22;
  constexpr int64_t kLocatorBytes = 20;
  const int64_t bytes = std::min<int64_t>(file.size(), kLocatorBytes + kEndBytes + UINT16_MAX);
  ASSIGN_OR_RETURN(const std::string tail, ReadZipRecord(file, file.size() - bytes, bytes, ""));
  const size_t end = bytes < kEndBytes ? std::string::npos : tail.rfind(kZipEnd, bytes - kEndBytes);
  if (end == std::string::npos) return DamagedZip(file, "its ZIP directory is missing");
  if (end < kLocatorBytes || tail.compare(end - kLocatorBytes, 4, kZip64Locator) != 0) {
    return ZipDirectory{LoadNumber<uint32_t>(&tail[end + 16]),
                        LoadNumber<uint16_t>(&tail[end + 10])};
  }
  ASSIGN_OR_RETURN(const std::string wide,
                   ReadZipRecord(file, LoadNumber<uint64_t>(&tail[end - 12]), 56, kZip64End));
  return ZipDirectory{LoadNumber<uint64_t>(&wide[48]), LoadNumber<uint64_t>(&wide[32])};
}

// Each of `values` that has no room in 32 bits is in an extra field, in this order.
void WidenZipValues(std::string_view extra, std::initializer_list<uint64_t*> values) {
  while (extra.size() >= 4) {
    std::string_view field = extra.substr(4, LoadNumber<uint16_t>(&extra[2]));
    const bool wide = LoadNumber<uint16_t>(extra.data()) == 1;
    extra.remove_prefix(4 + field.size());
    for (uint64_t* value : values) {
      if (!wide || *value != UINT32_MAX || field.size() < 8) continue;
      *value = LoadNumber<uint64_t>(field.data());
      field.remove_prefix(8);
    }
  }
}

// Moves `offset` past the entry.
absl::StatusOr<ZipMember> ReadZipEntry(const InputFile& file, uint64_t& offset) {
  constexpr uint64_t kBestDeflation = 1032;
  ASSIGN_OR_RETURN(const std::string entry, ReadZipRecord(file, offset, 46, kZipEntry));
  const auto half = [](const std::string& record, int at) -> uint64_t {
    return LoadNumber<uint16_t>(&record[at]);
  };
  const uint64_t name_bytes = half(entry, 28);
  ASSIGN_OR_RETURN(const std::string rest,
                   ReadZipRecord(file, offset + 46, name_bytes + half(entry, 30), ""));
  offset += 46 + rest.size() + half(entry, 32);
  ZipMember member{.name = rest.substr(0, name_bytes),
                   .crc = LoadNumber<uint32_t>(&entry[16]),
                   .deflated = half(entry, 10) == Z_DEFLATED};
  if ((half(entry, 8) & 1) != 0 || (half(entry, 10) != 0 && !member.deflated)) {
    return Malformed(
        file.name(),
        Excerpt(member.name) + " is encrypted, or packed otherwise than by numpy.savez_compressed");
  }
  uint64_t packed = LoadNumber<uint32_t>(&entry[20]);
  uint64_t bytes = LoadNumber<uint32_t>(&entry[24]);
  uint64_t start = LoadNumber<uint32_t>(&entry[42]);
  WidenZipValues(std::string_view(rest).substr(name_bytes), {&bytes, &packed, &start});
  ASSIGN_OR_RETURN(const std::string local, ReadZipRecord(file, start, 30, kZipLocal));
  start += 30 + half(local, 26) + half(local, 28);
  const auto size = static_cast<uint64_t>(file.size());
  if (start > size || packed > size - start ||
      (member.deflated ? bytes / kBestDeflation > packed || bytes > INT64_MAX : bytes != packed)) {
    return Truncated(file.name(), absl::StrCat(Excerpt(member.name), " claims ", bytes,
                                               " bytes, which the file cannot hold"));
  }
  member.offset = static_cast<int64_t>(start);
  member.packed_bytes = static_cast<int64_t>(packed);
  member.bytes = static_cast<int64_t>(bytes);
  return member;
}

class MemberReader {
 public:
  MemberReader(const InputFile& file, ZipMember member) : file_(file), left_(std::move(member)) {
    if (left_.deflated) inflateInit2(&stream_, -MAX_WBITS);  // If it fails, so does inflate().
  }
  MemberReader(const MemberReader&) = delete;
  MemberReader& operator=(const MemberReader&) = delete;
  ~MemberReader() { inflateEnd(&stream_); }

  absl::Status Read(std::span<char> bytes) {
    if (std::ssize(bytes) > left_.bytes) return Short();
    RETURN_IF_ERROR(left_.deflated ? Inflate(bytes) : ReadPacked(bytes));
    left_.bytes -= std::ssize(bytes);
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    if (left_.bytes > 0 || crc_ == left_.crc) return absl::OkStatus();
    return DamagedZip(file_, Excerpt(left_.name) + " does not match its checksum");
  }

 private:
  absl::Status Short() const {
    return DamagedZip(file_, Excerpt(left_.name) + " does not unpack to the length that it claims");
  }

  absl::Status ReadPacked(std::span<char> bytes) {
    RETURN_IF_ERROR(file_.ReadAt(left_.offset, bytes));
    left_.offset += std::ssize(bytes);
    left_.packed_bytes -= std::ssize(bytes);
    return absl::OkStatus();
  }

  absl::Status Inflate(std::span<char> bytes) {
    while (!bytes.empty()) {
      if (stream_.avail_in == 0) {
        packed_.resize(std::min<int64_t>(left_.packed_bytes, 1 << 16));
        RETURN_IF_ERROR(ReadPacked(packed_));
        stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        stream_.avail_in = packed_.size();
      }
      const uInt wanted = std::min<size_t>(bytes.size(), 1 << 30);
      stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
      stream_.avail_out = wanted;
      const int result = inflate(&stream_, Z_NO_FLUSH);
      bytes = bytes.subspan(wanted - stream_.avail_out);
      if (result != Z_OK && !bytes.empty()) return Short();
    }
    return absl::OkStatus();
  }

  const InputFile& file_;
  ZipMember left_;  // What has not been read.
  z_stream stream_ = {};
  std::string packed_;
  uint32_t crc_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<ZipMember>> ListZip(const InputFile& file) {
  ASSIGN_OR_RETURN(ZipDirectory directory, FindZipDirectory(file));
  std::vector<ZipMember> members;
  while (members.size() < directory.members) {
    ASSIGN_OR_RETURN(members.emplace_back(), ReadZipEntry(file, directory.offset));
  }
  return members;
}

ByteSource OpenZipMember(const InputFile& file, const ZipMember& member) {
  return [reader = std::make_shared<MemberReader>(file, member)](std::span<char> bytes) {
    return reader->Read(bytes);
  };
}

absl::Status VerifyZipMember(const InputFile& file, const ZipMember& member) {
  return ReadRecords(file.name(), OpenZipMember(file, member), member.bytes, 1, {});
}

absl::Status ZipWriter::Add(const std::string& name, const Pieces& pieces) {
  uint64_t bytes = 0;
  uint32_t crc = 0;
  RETURN_IF_ERROR(pieces([&](std::string_view piece) {
    bytes += piece.size();
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    return absl::OkStatus();
  }));
  // Always ZIP64, as NumPy's own; and always dated 1980, so that equal bodies give equal bytes.
  std::string common;
  for (const uint16_t half : {kZip64Version, {}, {}, {}, uint16_t{0x21}})
    AppendBytes<uint16_t>(half, common);
  for (const uint32_t word : {crc, UINT32_MAX, UINT32_MAX}) AppendBytes<uint32_t>(word, common);
  AppendBytes<uint16_t>(name.size(), common);
  const auto add_names = [&](std::initializer_list<uint64_t> values, std::string& record) {
    record += name;
    AppendBytes<uint16_t>(1, record);
    AppendBytes<uint16_t>(8 * values.size(), record);
    for (const uint64_t value : values) AppendBytes<uint64_t>(value, record);
  };
  std::string local = std::string(kZipLocal) + common;
  AppendBytes<uint16_t>(20, local);
  add_names({bytes, bytes}, local);

  directory_ += kZipEntry;
  AppendBytes<uint16_t>(kZip64Version, directory_);
  directory_ += common;
  AppendBytes<uint16_t>(28, directory_);
  directory_.append(10, '\0');  // No comment and no attributes.
  AppendBytes<uint32_t>(UINT32_MAX, directory_);
  add_names({bytes, bytes, written_}, directory_);
  ++members_;
  written_ += local.size() + bytes;
  RETURN_IF_ERROR(file_.Write(local));
  return pieces([&](std::string_view piece) { return file_.Write(piece); });
}

absl::Status ZipWriter::Finish() {
  const uint64_t bytes = directory_.size();
  std::string end = directory_ + std::string(kZip64End);
  AppendBytes<uint64_t>(44, end);
  for (int version = 0; version < 2; ++version) AppendBytes<uint16_t>(kZip64Version, end);
  for (const uint64_t value : {uint64_t{0}, members_, members_, bytes, written_}) {
    AppendBytes<uint64_t>(value, end);
  }
  end += kZip64Locator;
  AppendBytes<uint32_t>(0, end);
  AppendBytes<uint64_t>(written_ + bytes, end);
  AppendBytes<uint32_t>(1, end);
  end += kZipEnd;
  end.append(4, '\0').append(12, '\xff').append(2, '\0');  // Its counts are in the record above.
  return file_.Write(end);
}

}  // namespace orrery::formats
