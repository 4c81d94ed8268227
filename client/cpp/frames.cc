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
  if (!snapshot.radius.empty()) set(snapshot.radius, 1, bodies.mutable_radius());
  if (!snapshot.system.empty()) set(snapshot.system, 1, bodies.mutable_system());
  if (!snapshot.absorbed.empty()) set(snapshot.absorbed, 1, bodies.mutable_absorbed());
  return bodies;
}

const v1::StreamFramesRequest& FrameAssembler::Restart() {
  partial_ = {};
  events_.clear();
  outcomes_ = {};
  return request_;
}

absl::Status FrameAssembler::Add(const v1::Events& events) {
  if (request_.first_frame() < 0) request_.set_first_frame(events.frame());
  if (events.frame() != next_frame()) {
    return absl::DataLossError(absl::StrCat("the server sent the events of frame ", events.frame(),
                                            " in place of frame ", next_frame()));
  }
  events_.insert(events_.end(), events.events().begin(), events.events().end());
  return absl::OkStatus();
}

absl::Status FrameAssembler::Add(const v1::Outcomes& rows) {
  if (rows.offset() != outcomes_.size()) {
    return absl::DataLossError(absl::StrCat("the server sent outcomes from row ", rows.offset(),
                                            " in place of row ", outcomes_.size()));
  }
  AppendArray(rows.system(), outcomes_.system);
  bool whole = true;
  const auto append = [&](const v1::Array& array, auto& column, bool required = true) {
    AppendArray(array, column);
    whole = whole && (std::ssize(column) == outcomes_.size() || (column.empty() && !required));
  };
  append(rows.outcome(), outcomes_.outcome);
  append(rows.time(), outcomes_.time);
  append(rows.steps(), outcomes_.steps);
  append(rows.body(), outcomes_.body);
  append(rows.other(), outcomes_.other);
  append(rows.energy_error(), outcomes_.energy_error);
  append(rows.megno(), outcomes_.megno, false);
  append(rows.handover_time(), outcomes_.handover_time, false);
  append(rows.mergers(), outcomes_.mergers, false);
  return whole ? absl::OkStatus()
               : absl::DataLossError("the arrays of the outcomes differ in length");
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
  AppendArray(bodies.radius(), partial_.radius);
  AppendArray(bodies.system(), partial_.system);
  AppendArray(bodies.absorbed(), partial_.absorbed);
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
  return Frame{index, chunk.frame().diagnostics(), std::exchange(partial_, {}),
               std::exchange(events_, {}), std::exchange(outcomes_, {})};
}

}  // namespace orrery::client
