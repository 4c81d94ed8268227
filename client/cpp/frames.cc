#include "client/cpp/frames.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/arrays.h"

namespace orrery::client {

v1::Bodies MakeChunk(const formats::Snapshot& snapshot, int64_t first) {
  const int64_t count = std::min(kChunkBodies, snapshot.size() - first);
  const auto set = [&](const auto& values, int columns, v1::Array* array) {
    SetArray(std::span(values).subspan(first * columns, count * columns), columns, *array);
  };
  v1::Bodies bodies;
  if (!snapshot.mass.empty()) set(snapshot.mass, 1, bodies.mutable_mass());
  if (!snapshot.position.empty()) set(snapshot.position, 3, bodies.mutable_position());
  if (!snapshot.velocity.empty()) set(snapshot.velocity, 3, bodies.mutable_velocity());
  if (!snapshot.id.empty()) set(snapshot.id, 1, bodies.mutable_id());
  if (!snapshot.type.empty()) set(snapshot.type, 1, bodies.mutable_type());
  if (!snapshot.softening.empty()) set(snapshot.softening, 1, bodies.mutable_softening());
  return bodies;
}

const v1::StreamFramesRequest& FrameAssembler::Restart() {
  partial_ = {};
  return request_;
}

absl::StatusOr<std::optional<Frame>> FrameAssembler::Add(const v1::FrameChunk& chunk) {
  const int64_t index = chunk.frame().index();
  // "The latest" would mean another frame after a break.
  if (request_.first_frame() < 0) request_.set_first_frame(index);
  // A request for arrays that the job lacks gets chunks with none.
  const bool has_arrays = chunk.bodies().ByteSizeLong() > 0;
  if (index != next_frame() || (has_arrays && chunk.offset() != partial_.size())) {
    return absl::DataLossError(absl::StrCat("the server sent frame ", index, " from body ",
                                            chunk.offset(), " in place of frame ", next_frame(),
                                            " from body ", partial_.size()));
  }
  const v1::Bodies& bodies = chunk.bodies();
  AppendArray(bodies.mass(), partial_.mass);
  AppendArray(bodies.position(), partial_.position);
  AppendArray(bodies.velocity(), partial_.velocity);
  AppendArray(bodies.id(), partial_.id);
  AppendArray(bodies.type(), partial_.type);
  AppendArray(bodies.softening(), partial_.softening);
  AppendArray(bodies.acceleration(), partial_.acceleration);
  AppendArray(bodies.potential(), partial_.potential);
  if (!chunk.last()) return std::nullopt;

  if (!partial_.consistent() || (has_arrays && partial_.size() != chunk.frame().body_count())) {
    return absl::DataLossError(absl::StrCat("the arrays of frame ", index, " do not hold its ",
                                            chunk.frame().body_count(), " bodies"));
  }
  request_.set_first_frame(index + 1);
  if (request_.max_frames() > 0) {
    request_.set_max_frames(request_.max_frames() - 1);
    done_ = request_.max_frames() == 0;
  }
  return Frame{index, chunk.frame().diagnostics(), std::exchange(partial_, {})};
}

}  // namespace orrery::client
