#include "server/api/chunk_cache.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/framelog/reader.h"

namespace orrery::api {
namespace {

constexpr size_t kMaxChunks = 20;  // Of 1 to 1.6 MiB.

}  // namespace

absl::StatusOr<std::shared_ptr<const StoredChunk>> ChunkCache::Read(
    const std::filesystem::path& job_dir, const framelog::Extent& extent, int64_t position) {
  auto chunk = std::make_shared<StoredChunk>();
  if (!extent.segment().empty()) {
    chunk->key =
        absl::StrCat(job_dir.native(), "/", extent.segment(), "@", extent.offset() + position);
    const absl::MutexLock lock(&mutex_);
    if (std::shared_ptr<const StoredChunk> kept = Find(chunk->key)) return kept;
  }
  framelog::Reader reader(job_dir, extent);
  reader.Seek(position);
  ASSIGN_OR_RETURN(chunk->count, reader.NextBodies(chunk->bodies));
  chunk->next_position = reader.position();
  return chunk;
}

void ChunkCache::Keep(std::shared_ptr<const StoredChunk> chunk) {
  const absl::MutexLock lock(&mutex_);
  if (chunk->key.empty() || Find(chunk->key) != nullptr) return;
  chunks_.push_front(std::move(chunk));
  if (chunks_.size() > kMaxChunks) chunks_.pop_back();
}

std::shared_ptr<const StoredChunk> ChunkCache::Find(const std::string& key) {
  const auto found = std::ranges::find(chunks_, key, &StoredChunk::key);
  if (found == chunks_.end()) return nullptr;
  chunks_.splice(chunks_.begin(), chunks_, found);
  return chunks_.front();
}

}  // namespace orrery::api
