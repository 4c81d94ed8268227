#include "server/framelog/writer.h"

#include <fcntl.h>

#include <cstring>

#include "base/status_macros.h"
#include "proto/arrays.h"
#include "server/framelog/record.h"

namespace orrery::framelog {

int64_t SetBytes(int64_t body_count, bool with_forces) {
  constexpr int64_t kChunkOverhead = 192;
  // Mass, position and velocity; id, type and softening; acceleration and potential.
  const int64_t per_body = 7 * 8 + 8 + 4 + 8 + (with_forces ? 4 * 8 : 0);
  return body_count * per_body + (body_count / kChunkBodies + 1) * kChunkOverhead;
}

bool FitsInline(int64_t body_count, int64_t sets) {
  constexpr int64_t kInlineBytes = 128 << 10;
  return sets <= kInlineBytes / SetBytes(body_count, false);
}

absl::Status Writer::Append(const google::protobuf::MessageLite& chunk) {
  const size_t start = records_.size();
  records_.resize(start + sizeof(RecordHeader));
  chunk.AppendToString(&records_);
  const std::string_view payload = std::string_view(records_).substr(start + sizeof(RecordHeader));
  const RecordHeader header = {.length = static_cast<uint32_t>(payload.size()),
                               .checksum = Checksum(payload, end_ + static_cast<int64_t>(start))};
  std::memcpy(records_.data() + start, &header, sizeof header);
  if (path_.empty()) return absl::OkStatus();

  absl::Status status = WriteRecord();
  records_.clear();
  if (!status.ok()) {
    end_ = set_start_;
    if (file_) file_->Resize(end_).IgnoreError();  // Only to give the room back.
  }
  return status;
}

absl::Status Writer::WriteRecord() {
  if (!file_) {
    RETURN_IF_ERROR(CreateDirectories(path_.parent_path()));
    ASSIGN_OR_RETURN(file_, File::Open(path_, O_WRONLY | O_CREAT | O_TRUNC));
  }
  RETURN_IF_ERROR(file_->WriteAt(end_, records_));
  end_ += static_cast<int64_t>(records_.size());
  return absl::OkStatus();
}

Extent Writer::EndSet() {
  Extent extent;
  if (path_.empty()) {
    extent.set_length(static_cast<int64_t>(records_.size()));
    extent.set_records(std::exchange(records_, {}));
  } else {
    extent.set_segment(path_.filename());
    extent.set_offset(set_start_);
    extent.set_length(end_ - set_start_);
    set_start_ = end_;
  }
  return extent;
}

absl::Status Writer::Sync() {
  if (!file_) return absl::OkStatus();
  RETURN_IF_ERROR(file_->Sync());
  if (!name_synced_) RETURN_IF_ERROR(SyncDirectory(path_.parent_path()));
  name_synced_ = true;
  return absl::OkStatus();
}

}  // namespace orrery::framelog
