// Stored chunks that streams are part of the way through.
#ifndef ORRERY_SERVER_API_CHUNK_CACHE_H_
#define ORRERY_SERVER_API_CHUNK_CACHE_H_

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "orrery/v1/bodies.pb.h"
#include "server/framelog/extent.pb.h"

namespace orrery::api {

struct StoredChunk {
  std::string key;  // Empty for one that lives in the job database.
  v1::Bodies bodies;
  int64_t count = 0;
  int64_t next_position = 0;
};

// A stream holds no chunk while it waits for its watcher. One that sends a chunk in several
// messages leaves it here, for itself and for others on the same frame; the least recently used
// go first. Published chunks never change, so none is ever stale. Thread-safe.
class ChunkCache {
 public:
  // The chunk at `position` in an extent, from here or else from the disk.
  absl::StatusOr<std::shared_ptr<const StoredChunk>> Read(const std::filesystem::path& job_dir,
                                                          const framelog::Extent& extent,
                                                          int64_t position);
  void Keep(std::shared_ptr<const StoredChunk> chunk);

 private:
  std::shared_ptr<const StoredChunk> Find(const std::string& key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::list<std::shared_ptr<const StoredChunk>> chunks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_CHUNK_CACHE_H_
