// Bodies to and from the API's messages, and whole frames from a stream that may break.
#ifndef ORRERY_CLIENT_CPP_FRAMES_H_
#define ORRERY_CLIENT_CPP_FRAMES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/snapshot.h"
#include "orrery/v1/orrery.pb.h"

namespace orrery::client {

// How each system of an ensemble ended: the arrays of v1::Outcomes, whole.
struct Outcomes {
  std::vector<int64_t> system;
  std::vector<int32_t> outcome;  // v1::Outcome.
  std::vector<double> time;
  std::vector<int64_t> steps;
  std::vector<int32_t> body;
  std::vector<int32_t> other;
  std::vector<double> energy_error;
  // These may be empty.
  std::vector<double> megno;
  std::vector<double> handover_time;
  std::vector<int32_t> mergers;

  int64_t size() const { return std::ssize(system); }
};

struct Frame {
  int64_t index = 0;
  v1::Diagnostics diagnostics;
  formats::Snapshot bodies;       // The arrays that were asked for.
  std::vector<v1::Event> events;  // Since the previous frame, if they were asked for.
  Outcomes outcomes;              // With an ensemble's last frame, likewise.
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
  // These are held back until their frame is whole, so that a break cannot repeat them.
  absl::Status Add(const v1::Events& events);
  absl::Status Add(const v1::Outcomes& rows);

  // Negative while it still counts from the end.
  int64_t next_frame() const { return request_.first_frame(); }
  // Whether `max_frames` have come.
  bool done() const { return done_; }
  bool inside_frame() const {
    return partial_.size() > 0 || !events_.empty() || outcomes_.size() > 0;
  }

 private:
  v1::StreamFramesRequest request_;
  formats::Snapshot partial_;
  std::vector<v1::Event> events_;
  Outcomes outcomes_;
  bool done_ = false;
};

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_FRAMES_H_
