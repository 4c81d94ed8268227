// The calls of Client that follow a job.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/connection.h"

namespace orrery::client {
namespace {

// Passes messages to `take` until the stream ends, or until `take` returns false.
template <typename Message, typename Take>
grpc::Status ReadStream(Attempt& attempt, grpc::ClientReader<Message>& reader, const Take& take) {
  Message message;
  while (reader.Read(&message)) {
    attempt.heard();
    if (take(message)) continue;
    attempt.context.TryCancel();
    while (reader.Read(&message)) {
    }
    reader.Finish();
    return grpc::Status::OK;
  }
  return reader.Finish();
}

// Follows a job until it is finished or at a limit, or until `enough` says so.
absl::StatusOr<v1::Job> Follow(Connection& connection, const std::stop_token& stop,
                               const std::string& id, const Client::JobCallback& on_change,
                               const std::function<bool()>& enough) {
  v1::WatchJobRequest request;
  request.set_id(id);
  v1::Job latest;
  absl::Status outcome;
  RETURN_IF_ERROR(connection.Call(stop, [&](Attempt& attempt) {
    bool over = false;
    const auto reader = attempt.stub.WatchJob(&attempt.context, request);
    const grpc::Status status = ReadStream(attempt, *reader, [&](const v1::Job& job) {
      latest = job;
      if (on_change) outcome = on_change(job);
      over = !outcome.ok() || IsFinished(job) || IsAtLimit(job) || enough();
      // After a final state the server ends the stream, and does not count it as cancelled.
      return !over || (outcome.ok() && IsFinished(job));
    });
    if (over) return grpc::Status::OK;
    return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "the stream ended early") : status;
  }));
  RETURN_IF_ERROR(outcome);
  return latest;
}

}  // namespace

absl::StatusOr<v1::Job> Client::Wait(const std::string& id, const JobCallback& on_change) const {
  return Follow(*connection_, stop_, id, on_change, [] { return false; });
}

absl::Status Client::Stream(FrameAssembler& assembler, const FrameCallback& on_frame) const {
  absl::Status outcome;
  const auto take = [&](const v1::StreamFramesResponse& response) -> absl::Status {
    if (response.has_events()) return assembler.Add(response.events());
    if (response.has_outcomes()) return assembler.Add(response.outcomes());
    if (!response.has_chunk()) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::optional<Frame> frame, assembler.Add(response.chunk()));
    return frame ? on_frame(*std::move(frame)) : absl::OkStatus();
  };
  RETURN_IF_ERROR(connection_->Call(stop_, [&](Attempt& attempt) {
    const auto reader = attempt.stub.StreamFrames(&attempt.context, assembler.Restart());
    const grpc::Status status = ReadStream(attempt, *reader, [&](const auto& response) {
      outcome = take(response);
      return outcome.ok();
    });
    return assembler.done() ? grpc::Status::OK : status;
  }));
  RETURN_IF_ERROR(outcome);
  if (assembler.inside_frame()) {
    return absl::DataLossError(
        absl::StrCat("the stream ended inside frame ", assembler.next_frame()));
  }
  return absl::OkStatus();
}

absl::Status Client::StreamFrames(const v1::StreamFramesRequest& request,
                                  const FrameCallback& on_frame) const {
  FrameAssembler assembler(request);
  return Stream(assembler, on_frame);
}

absl::StatusOr<v1::Job> Client::Watch(v1::StreamFramesRequest request, const JobCallback& on_change,
                                      const FrameCallback& on_frame) const {
  // The job's states say when there are frames to fetch, so a pause cannot leave a stream hanging.
  const std::string id = request.id();
  const bool follow = !request.no_follow();
  request.set_no_follow(true);
  FrameAssembler assembler(std::move(request));
  const auto catch_up = [&](const v1::Job& job) -> absl::Status {
    if (on_change) RETURN_IF_ERROR(on_change(job));
    if (job.frame_count() == 0 || job.frame_count() <= assembler.next_frame()) {
      return absl::OkStatus();
    }
    return Stream(assembler, on_frame);
  };
  return Follow(*connection_, stop_, id, catch_up, [&] { return !follow || assembler.done(); });
}

absl::StatusOr<Frame> Client::GetFrame(const std::string& id, int64_t index) const {
  v1::StreamFramesRequest request;
  request.set_id(id);
  request.set_first_frame(index);
  request.set_max_frames(1);
  request.set_no_follow(true);
  request.set_events(true);
  request.set_outcomes(true);
  absl::StatusOr<Frame> result =
      absl::OutOfRangeError(absl::StrCat("job ", id, " has no frame ", index));
  RETURN_IF_ERROR(StreamFrames(request, [&](Frame frame) {
    result = std::move(frame);
    return absl::OkStatus();
  }));
  return result;
}

}  // namespace orrery::client
