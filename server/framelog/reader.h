// Reads back what writer.h wrote.
#ifndef ORRERY_SERVER_FRAMELOG_READER_H_
#define ORRERY_SERVER_FRAMELOG_READER_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "orrery/v1/bodies.pb.h"
#include "server/framelog/extent.pb.h"

namespace orrery::framelog {

// Reads one set of bodies a chunk at a time, and holds no chunk between calls. Not thread-safe.
class Reader {
 public:
  Reader(std::filesystem::path job_dir, Extent extent)
      : job_dir_(std::move(job_dir)), extent_(std::move(extent)) {}

  bool done() const { return position_ >= extent_.length(); }

  // Of the next chunk, from the start of the extent. Seek takes only what position() gave.
  int64_t position() const { return position_; }
  void Seek(int64_t position) { position_ = position; }

  // Replaces `chunk` with the next one. Missing or damaged records are DATA_LOSS.
  absl::Status Next(google::protobuf::MessageLite& chunk);
  // The same, and returns the number of bodies. Each array has that many, in its stored dtype.
  absl::StatusOr<int64_t> NextBodies(v1::Bodies& chunk);

 private:
  absl::Status Read(int64_t position, std::span<char> bytes);
  absl::Status Damaged(const char* how) const;

  std::filesystem::path job_dir_;
  Extent extent_;
  std::optional<File> file_;
  int64_t position_ = 0;  // From the start of the extent.
};

}  // namespace orrery::framelog

#endif  // ORRERY_SERVER_FRAMELOG_READER_H_
