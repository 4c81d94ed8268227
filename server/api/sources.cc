#include "server/api/sources.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/api/validation.h"
#include "server/framelog/reader.h"

namespace orrery::api {
namespace {

constexpr int64_t kPageBytes = 16 << 10;

}  // namespace

absl::StatusOr<Step> JobSource::Next(const jobs::Caller& caller, int64_t /*max_bytes*/,
                                     Response& response) {
  if (ended_) return Step::kEnd;
  if (std::exchange(sent_latest_, false)) return Step::kWait;
  ASSIGN_OR_RETURN(response, jobs_.Get(caller, id_));
  sent_latest_ = true;
  ended_ = response.state() == v1::JOB_STATE_SUCCEEDED ||
           response.state() == v1::JOB_STATE_FAILED || response.state() == v1::JOB_STATE_CANCELLED;
  return Step::kSend;
}

FrameSource::FrameSource(jobs::JobService& jobs, ChunkCache& cache, const Request& request)
    : jobs_(jobs),
      cache_(cache),
      id_(request.id()),
      selection_(request),
      diagnostics_only_(request.diagnostics_only()),
      follow_(!request.no_follow()),
      events_(request.events()),
      outcomes_(request.outcomes()),
      // No job has this many frames, and sums with it stay in range.
      next_frame_(std::clamp(request.first_frame(), -(int64_t{1} << 60), int64_t{1} << 60)),
      frames_left_(request.max_frames() > 0 ? request.max_frames()
                                            : std::numeric_limits<int64_t>::max()) {}

absl::Status FrameSource::Check(const Request& request) { return CheckStream(request); }

absl::StatusOr<Step> FrameSource::Next(const jobs::Caller& caller, int64_t max_bytes,
                                       Response& response) {
  if (frames_left_ <= 0) return Step::kEnd;
  if (page_position_ == page_.frames.size()) {
    ASSIGN_OR_RETURN(const Step step, TurnPage(caller));
    if (step != Step::kSend) return step;
  }
  const protocol::StoredFrame& stored = page_.frames[page_position_];
  const bool wanted = stored.frame().diagnostics().has_ensemble() ? outcomes_ : events_;
  if (wanted && item_position_ < stored.items().length()) {
    framelog::Reader reader(page_.job_dir, stored.items());
    reader.Seek(item_position_);
    if (const absl::Status read = reader.Next(response); !read.ok())
      return Unreadable(caller, read);
    item_position_ = reader.position();
    return Step::kSend;
  }
  const int64_t body_count = diagnostics_only_ ? 0 : selection_.Count(page_.body_count);
  v1::FrameChunk& chunk = *response.mutable_chunk();
  *chunk.mutable_frame() = stored.frame();
  chunk.mutable_frame()->set_body_count(body_count);
  chunk.set_offset(sent_bodies_);
  if (body_count > 0) {
    const absl::Status status = ReadBodies(stored.bodies(), max_bytes, *chunk.mutable_bodies());
    if (!status.ok()) return Unreadable(caller, status);
  }
  if (sent_bodies_ == body_count) {
    chunk.set_last(true);
    item_position_ = sent_bodies_ = chunk_position_ = chunk_first_body_ = 0;
    ++page_position_;
    ++next_frame_;
    --frames_left_;
  }
  return Step::kSend;
}

absl::Status FrameSource::Unreadable(const jobs::Caller& caller, const absl::Status& why) {
  RETURN_IF_ERROR(jobs_.Get(caller, id_).status());  // A deleted job is not a damaged one.
  return {why.code(), absl::StrCat("frame ", next_frame_, " cannot be read: ", why.message())};
}

absl::StatusOr<Step> FrameSource::TurnPage(const jobs::Caller& caller) {
  page_position_ = 0;
  ASSIGN_OR_RETURN(
      page_, jobs_.ReadFrames(caller, id_, next_frame_, std::min(page_frames_, frames_left_)));
  if (page_.frames.empty()) {
    next_frame_ = std::max<int64_t>(next_frame_, 0);  // With no frame yet, the latest is the first.
    return page_.final || !follow_ ? Step::kEnd : Step::kWait;
  }
  next_frame_ = page_.frames[0].frame().index();
  if (!follow_) frames_left_ = std::min(frames_left_, page_.frame_count - next_frame_);
  page_frames_ = 1 + kPageBytes / static_cast<int64_t>(page_.frames[0].SpaceUsedLong());
  return Step::kSend;
}

absl::Status FrameSource::ReadBodies(const framelog::Extent& extent, int64_t max_bytes,
                                     v1::Bodies& bodies) {
  for (int64_t count = 0; count == 0;) {  // A long stride passes over whole chunks.
    ASSIGN_OR_RETURN(std::shared_ptr<const StoredChunk> chunk,
                     cache_.Read(page_.job_dir, extent, chunk_position_));
    if (chunk_first_body_ + chunk->count > page_.body_count) {
      return absl::DataLossError("it has more bodies than its job");
    }
    const int64_t first = sent_bodies_ * selection_.stride() - chunk_first_body_;
    const int64_t available = selection_.Count(chunk->count - first);
    count = std::min(available, 1 + max_bytes / selection_.BodyBytes(chunk->bodies));
    if (count > 0) selection_.Copy(chunk->bodies, first, count, bodies);
    sent_bodies_ += count;
    if (count < available) {
      cache_.Keep(std::move(chunk));
    } else {
      chunk_position_ = chunk->next_position;
      chunk_first_body_ += chunk->count;
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery::api
