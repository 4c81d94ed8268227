// Bodies to and from the API's messages, and whole frames from a stream that may break.
#ifndef ORRERY_CLIENT_CPP_FRAMES_H_
#define ORRERY_CLIENT_CPP_FRAMES_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "client/formats/snapshot.h"
#include "orrery/v1/orrery.pb.h"

namespace orrery::client {

struct Frame {
  int64_t index = 0;
  v1::Diagnostics diagnostics;
  formats::Snapshot bodies;  // The arrays that were asked for.
};

// The input arrays of up to kChunkBodies bodies from `first`.
v1::Bodies MakeChunk(const formats::Snapshot& snapshot, int64_t first);

// Puts chunks together, and knows what to ask for after a break. For one thread.
class FrameAssembler {
 public:
  explicit FrameAssembler(v1::StreamFramesRequest request) : request_(std::move(request)) {}

  // Drops half a frame, and returns the request for those still to come.
  const v1::StreamFramesRequest& Restart();

  // Returns the frame if this was its last chunk. DATA_LOSS for a chunk out of turn.
  absl::StatusOr<std::optional<Frame>> Add(const v1::FrameChunk& chunk);

  // Negative while it still counts from the end.
  int64_t next_frame() const { return request_.first_frame(); }
  // Whether `max_frames` have come.
  bool done() const { return done_; }
  bool inside_frame() const { return partial_.size() > 0; }

 private:
  v1::StreamFramesRequest request_;
  formats::Snapshot partial_;
  bool done_ = false;
};

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_FRAMES_H_
