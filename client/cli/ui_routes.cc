#include "client/cli/ui_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/display.h"
#include "client/cli/json.h"
#include "client/cli/parameters.h"
#include "client/cli/values.h"
#include "client/web/points.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

using Answer = absl::StatusOr<web::Reply>;

Answer JobReply(const absl::StatusOr<v1::Job>& job) {
  RETURN_IF_ERROR(job.status());
  return web::Reply{JobJson(*job)};
}

absl::StatusOr<int64_t> WholeField(const web::Request& request, const std::string& name,
                                   int64_t least, int64_t most) {
  const auto field = request.fields.find(name);
  auto value = ParseWhole(field != request.fields.end() ? field->second : "", least, most);
  if (value.ok()) return value;
  return absl::InvalidArgumentError(absl::StrCat(name, ": ", value.status().message()));
}

Answer StartModel(const client::Client& client, const web::Request& request) {
  Arguments arguments;
  for (const auto& [name, text] : request.fields) {
    if (name == "name") {
      arguments.name = text;
    } else if (std::ranges::count(Parameters(), name, &Parameter::name) > 0) {
      arguments.settings[name] = text;
    } else {
      return absl::InvalidArgumentError("unknown option --" + Shorten(Printable(name), 40));
    }
  }
  ASSIGN_OR_RETURN(const v1::JobSpec spec, MakeSpec(arguments, arguments.settings));
  return JobReply(client.Submit(spec));
}

v1::StreamFramesRequest StoredFrames(const v1::Job& job, int64_t first, int64_t count,
                                     const std::vector<v1::BodyField>& fields) {
  v1::StreamFramesRequest request;
  request.set_id(job.id());
  request.set_first_frame(first);
  request.set_max_frames(count);
  request.set_no_follow(true);
  request.set_diagnostics_only(fields.empty());
  for (const v1::BodyField field : fields) request.add_fields(field);
  return request;
}

Answer History(const client::Client& client, const v1::Job& job, const web::Request& request) {
  constexpr int64_t kFramesAtOnce = 2048;
  constexpr int64_t kMostBodiesWithTrails = 16;
  ASSIGN_OR_RETURN(const int64_t first, WholeField(request, "first", 0, INT64_MAX));
  std::vector<v1::BodyField> fields;
  if (job.body_count() <= kMostBodiesWithTrails)
    fields = {v1::BODY_FIELD_POSITION, v1::BODY_FIELD_VELOCITY};
  const v1::StreamFramesRequest frames = StoredFrames(job, first, kFramesAtOnce, fields);
  nlohmann::json rows = nlohmann::json::array();
  const auto add = [&](const client::Frame& frame) {
    rows.push_back({ClockTime(job.spec(), frame.diagnostics.time()),
                    EnergyError(job.initial(), frame.diagnostics), frame.bodies.position,
                    frame.bodies.velocity});
    return absl::OkStatus();
  };
  if (first < job.frame_count()) RETURN_IF_ERROR(client.StreamFrames(frames, add));
  return web::Reply{rows.dump()};
}

Answer Points(const client::Client& client, const v1::Job& job, const web::Request& request) {
  ASSIGN_OR_RETURN(const int64_t index, WholeField(request, "frame", 0, INT64_MAX));
  v1::StreamFramesRequest frames = StoredFrames(job, index, 1,
                                                {v1::BODY_FIELD_POSITION, v1::BODY_FIELD_VELOCITY,
                                                 v1::BODY_FIELD_TYPE, v1::BODY_FIELD_ABSORBED});
  if (job.body_count() <= web::kFewPoints) frames.add_fields(v1::BODY_FIELD_MASS);
  frames.set_body_stride(web::StrideFor(job.body_count()));
  Answer answer = absl::OutOfRangeError(absl::StrCat("job ", job.id(), " has no frame ", index));
  RETURN_IF_ERROR(client.StreamFrames(frames, [&](const client::Frame& frame) {
    answer =
        web::Reply{web::PackPoints(frame.bodies, ClockTime(job.spec(), frame.diagnostics.time())),
                   "application/octet-stream"};
    return absl::OkStatus();
  }));
  return answer;
}

Answer AnswerForJob(const client::Client& client, const std::string& id, const std::string& what,
                    const web::Request& request) {
  RETURN_IF_ERROR(CheckUtf8(id));
  if (request.post) {
    v1::ResumeJobRequest resume;
    resume.set_id(id);
    if (what == "pause") return JobReply(client.Pause(id));
    if (what == "resume") return JobReply(client.Resume(resume));
    if (what == "cancel") return JobReply(client.Cancel(id));
  } else {
    ASSIGN_OR_RETURN(const v1::Job job, client.Get(id));
    if (what.empty()) return JobReply(job);
    if (what == "history") return History(client, job, request);
    if (what == "points") return Points(client, job, request);
  }
  return absl::NotFoundError("no such call");
}

}  // namespace

absl::StatusOr<web::Reply> AnswerPage(const client::Client& client, const std::string& address,
                                      const web::Request& request) {
  std::vector<std::string> steps = absl::StrSplit(request.path, absl::MaxSplits('/', 2));
  if (steps.size() > 1 && steps[0] == "jobs") {
    return AnswerForJob(client, steps[1], steps.size() > 2 ? steps[2] : "", request);
  }
  const std::string call = (request.post ? "POST " : "GET ") + request.path;
  if (call == "POST jobs") return StartModel(client, request);
  if (call == "GET jobs") {
    ASSIGN_OR_RETURN(const int64_t limit, WholeField(request, "limit", 1, 10'000));
    ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, client.List({}, limit));
    return web::Reply{JobsJson(jobs)};
  }
  if (call == "GET devices") {
    ASSIGN_OR_RETURN(const std::vector<v1::Device> devices, client.ListDevices());
    return web::Reply{DevicesJson(devices)};
  }
  if (call == "GET server") {
    return web::Reply{
        nlohmann::json({{"address", Printable(address)}, {"most_points", web::kMostPoints}})
            .dump()};
  }
  return absl::NotFoundError("no such call");
}

}  // namespace orrery::cli
