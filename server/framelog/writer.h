// Writes sets of bodies as checksummed records; record.h has the format.
#ifndef ORRERY_SERVER_FRAMELOG_WRITER_H_
#define ORRERY_SERVER_FRAMELOG_WRITER_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "base/file.h"
#include "orrery/v1/bodies.pb.h"
#include "server/framelog/extent.pb.h"

namespace orrery::framelog {

// An upper bound on the stored size of a set of bodies, with ids and types.
int64_t SetBytes(int64_t body_count, bool with_forces);

// Whether `sets` such sets are small enough to live in the job database.
bool FitsInline(int64_t body_count, int64_t sets);

// Appends sets of bodies to one new segment, or keeps them inline. Not thread-safe.
//
// A chunk holds at most kChunkBodies bodies, with float64 reals, int64 ids and int32 types.
// Segments are never reopened for writing, and readers go only where a published extent points,
// so a torn tail is never read.
class Writer {
 public:
  // Keeps the records in the extents.
  Writer() = default;
  // Writes to `segment`, which it creates, with its folder, at the first Append.
  explicit Writer(std::filesystem::path segment) : path_(std::move(segment)) {}

  // Adds a chunk to the current set. An error drops that set, which can then be written again.
  absl::Status Append(const google::protobuf::MessageLite& chunk);

  // Ends the current set. Publish its extent only after Sync.
  Extent EndSet();

  // Makes every ended set durable.
  absl::Status Sync();

 private:
  absl::Status WriteRecord();

  std::filesystem::path path_;
  std::optional<File> file_;
  bool name_synced_ = false;
  int64_t set_start_ = 0;
  int64_t end_ = 0;
  std::string records_;
};

}  // namespace orrery::framelog

#endif  // ORRERY_SERVER_FRAMELOG_WRITER_H_
