#include "server/framelog/reader.h"

#include <fcntl.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "proto/body_fields.h"
#include "server/framelog/record.h"

namespace orrery::framelog {

absl::Status Reader::Next(google::protobuf::MessageLite& chunk) {
  RecordHeader header;
  RETURN_IF_ERROR(Read(position_, {reinterpret_cast<char*>(&header), sizeof header}));
  if (header.magic != kMagic || header.length > kMaxRecordBytes) return Damaged("a bad header");
  if (header.version != kFormatVersion) return Damaged("an unknown format version");
  const int64_t payload_position = position_ + static_cast<int64_t>(sizeof header);
  std::string payload(header.length, '\0');
  RETURN_IF_ERROR(Read(payload_position, payload));
  if (Checksum(payload, extent_.offset() + position_) != header.checksum) {
    return Damaged("a wrong checksum");
  }
  if (!chunk.ParseFromString(payload)) return Damaged("bytes that do not parse");
  position_ = payload_position + header.length;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Reader::NextBodies(v1::Bodies& chunk) {
  RETURN_IF_ERROR(Next(chunk));
  const int64_t count = std::ssize(chunk.mass().data()) / ElementBytes(v1::DTYPE_FLOAT64);
  for (const BodyField& field : kBodyFields) {
    const v1::Array& array = (chunk.*field.get)();
    if ((chunk.*field.has)() &&
        (array.dtype() != field.stored_as ||
         std::ssize(array.data()) != count * field.columns * ElementBytes(field.stored_as))) {
      return absl::DataLossError(absl::StrCat("the stored array of ", field.name, " is malformed"));
    }
  }
  return count;
}

absl::Status Reader::Read(int64_t position, std::span<char> bytes) {
  const int64_t end = position + std::ssize(bytes);
  if (end > extent_.length()) return Damaged("a wrong length");
  if (extent_.segment().empty()) {
    if (end > std::ssize(extent_.records())) return Damaged("a wrong length");
    extent_.records().copy(bytes.data(), bytes.size(), position);
    return absl::OkStatus();
  }
  if (!file_) {
    absl::StatusOr<File> file = File::Open(job_dir_ / extent_.segment(), O_RDONLY);
    if (absl::IsNotFound(file.status())) return absl::DataLossError(file.status().message());
    ASSIGN_OR_RETURN(file_, std::move(file));
  }
  return file_->ReadAt(extent_.offset() + position, bytes);
}

absl::Status Reader::Damaged(const char* how) const {
  const std::string place =
      extent_.segment().empty() ? "the job database" : (job_dir_ / extent_.segment()).string();
  return absl::DataLossError(absl::StrCat("the record at byte ", extent_.offset() + position_,
                                          " in ", place, " is damaged: it has ", how));
}

}  // namespace orrery::framelog
