// What the two kinds of stream send, one message at a time and without gRPC.
#ifndef ORRERY_SERVER_API_SOURCES_H_
#define ORRERY_SERVER_API_SOURCES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/orrery.pb.h"
#include "server/api/body_selection.h"
#include "server/api/chunk_cache.h"
#include "server/jobs/job_service.h"

namespace orrery::api {

enum class Step {
  kSend,
  kWait,  // Until the job changes.
  kEnd,
};

// Both sources have the same shape. Next may block on the disk; `max_bytes` is about the size that
// a message may have. One thread at a time.

class JobSource {
 public:
  using Request = v1::WatchJobRequest;
  using Response = v1::Job;

  JobSource(jobs::JobService& jobs, ChunkCache& /*cache*/, const Request& request)
      : jobs_(jobs), id_(request.id()) {}

  static absl::Status Check(const Request& /*request*/) { return absl::OkStatus(); }
  absl::StatusOr<Step> Next(const jobs::Caller& caller, int64_t max_bytes, Response& response);

 private:
  jobs::JobService& jobs_;
  const std::string id_;
  bool sent_latest_ = false;
  bool ended_ = false;
};

// Holds a position and a few frames' records between calls, and neither bodies nor a descriptor.
class FrameSource {
 public:
  using Request = v1::StreamFramesRequest;
  using Response = v1::StreamFramesResponse;

  FrameSource(jobs::JobService& jobs, ChunkCache& cache, const Request& request);

  static absl::Status Check(const Request& request);
  absl::StatusOr<Step> Next(const jobs::Caller& caller, int64_t max_bytes, Response& response);

 private:
  // kSend once `page_` has a frame to send.
  absl::StatusOr<Step> TurnPage(const jobs::Caller& caller);
  absl::Status Unreadable(const jobs::Caller& caller, const absl::Status& why);
  absl::Status ReadBodies(const framelog::Extent& extent, int64_t max_bytes, v1::Bodies& bodies);

  jobs::JobService& jobs_;
  ChunkCache& cache_;
  const std::string id_;
  const BodySelection selection_;
  const bool diagnostics_only_;
  const bool follow_;
  const bool events_;
  const bool outcomes_;

  int64_t next_frame_;
  int64_t frames_left_;
  jobs::FramePage page_;
  size_t page_position_ = 0;
  int64_t page_frames_ = 2;

  // Inside the current frame.
  int64_t item_position_ = 0;
  int64_t sent_bodies_ = 0;
  int64_t chunk_position_ = 0;
  int64_t chunk_first_body_ = 0;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_SOURCES_H_
