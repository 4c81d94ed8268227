// The command that draws a job's frames, or files of bodies.
#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/commands.h"
#include "client/cli/display.h"
#include "client/cli/frame_choice.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_physics.h"
#include "client/cli/json.h"
#include "client/cli/names.h"
#include "client/cli/parameters.h"
#include "client/cli/picture_options.h"
#include "client/cli/session.h"
#include "client/formats/formats.h"
#include "client/render/render.h"

namespace orrery::cli {
namespace {

// Ids are letters and digits, so a mistyped file's name is still reported as one.
bool NamesJob(const std::vector<std::string>& sources) {
  std::error_code ignored;
  return sources.size() == 1 && sources[0].find_first_of("./-_") == std::string::npos &&
         !std::filesystem::exists(sources[0], ignored);
}

// Of `count` frames, those that the options choose. `whose` reads as "job X".
absl::StatusOr<render::Run> ChooseFrames(const Arguments& arguments, int64_t count,
                                         const std::string& whose) {
  render::Run run;
  ASSIGN_OR_RETURN(run.first, PlaceOfFrame(arguments.first_frame.value_or(0), count, whose));
  ASSIGN_OR_RETURN(run.last, PlaceOfFrame(arguments.frame.value_or(-1), count, whose));
  if (run.first > run.last) return absl::InvalidArgumentError("--first-frame is after --frame");
  return run;
}

absl::StatusOr<render::Run> RunOfFiles(const Arguments& arguments, Console& console) {
  const std::vector<std::string>& files = arguments.files;
  ASSIGN_OR_RETURN(render::Run run,
                   ChooseFrames(arguments, std::ssize(files),
                                files.size() == 1 ? files[0] : "the series of files"));
  v1::JobSpec given;
  RETURN_IF_ERROR(ApplySettings(arguments.settings, given));
  formats::ReadOptions options = arguments.read;
  options.units = UnitsName(given.physics().units());
  options.gravitational_constant = given.physics().gravitational_constant();
  run.read = [&, options, said = std::set<std::string>()](int64_t from, int64_t to,
                                                          const render::Run::Take& take) mutable {
    for (int64_t index = from; index <= to; ++index) {
      ASSIGN_OR_RETURN(formats::Reading reading, formats::ReadBodies(files[index], options));
      // Once, and not for each file of a series.
      for (const std::string& note : reading.notes) {
        if (said.insert(absl::StrReplaceAll(note, {{files[index], ""}})).second) console.Warn(note);
      }
      formats::Snapshot& bodies = reading.snapshot;
      if (arguments.stride > 1) {
        std::vector<int64_t> kept((bodies.size() - 1) / arguments.stride + 1);
        // The same bodies from each file, in whatever order it has them.
        const auto order = files.size() > 1 ? formats::OrderById(bodies) : std::vector<int64_t>();
        for (size_t k = 0; k < kept.size(); ++k) {
          kept[k] = k * arguments.stride;
          if (!order.empty()) kept[k] = order[kept[k]];
        }
        bodies = formats::Select(bodies, kept);
      }
      RETURN_IF_ERROR(take(std::move(bodies)));
    }
    return absl::OkStatus();
  };
  return run;
}

absl::StatusOr<render::Run> RunOfJob(const Arguments& arguments, const client::Client& client,
                                     Console& console) {
  const std::string& id = arguments.files[0];
  RETURN_IF_ERROR(CheckUtf8(id));
  const absl::StatusOr<v1::Job> job = client.Get(id);
  if (!job.ok()) {
    return absl::Status(job.status().code(), absl::StrCat("there is no file ", id,
                                                          "; as a job: ", job.status().message()));
  }
  RETURN_IF_ERROR(CheckHasFrames(*job));
  if (!arguments.settings.empty()) {
    return absl::InvalidArgumentError("--units and --G go with a file; a job has its own");
  }
  ASSIGN_OR_RETURN(render::Run run, ChooseFrames(arguments, job->frame_count(), "job " + id));
  WarnIfFramesStopShort(*job, arguments, console);
  run.isolated = job->spec().physics().external_potentials().empty() && !job->spec().has_ensemble();
  run.read = [&, job = *job](int64_t from, int64_t to, const render::Run::Take& take) {
    v1::StreamFramesRequest request;
    request.set_id(id);
    request.set_first_frame(from);
    request.set_max_frames(to - from + 1);
    request.set_no_follow(true);
    request.set_body_stride(arguments.stride);
    for (const v1::BodyField field :
         {v1::BODY_FIELD_MASS, v1::BODY_FIELD_POSITION, v1::BODY_FIELD_VELOCITY,
          v1::BODY_FIELD_TYPE, v1::BODY_FIELD_ABSORBED}) {
      request.add_fields(field);
    }
    return client.StreamFrames(request, [&](client::Frame frame) {
      SetPhysics(job, frame.bodies);
      frame.bodies.time = ClockTime(job.spec(), frame.diagnostics.time());
      return take(std::move(frame.bodies));
    });
  };
  return run;
}

std::string ReportText(const std::string& path, const render::Report& report) {
  const auto [x, y, z] = report.centre;
  std::string text = absl::StrFormat("Saved %s to %s, with --extent %.4g --centre=%.4g,%.4g,%.4g",
                                     Counted(report.pictures, "picture", "pictures"),
                                     Printable(path), report.extent, x + 0, y + 0, z + 0);
  if (report.ranges.size() == 1) {
    absl::StrAppendFormat(&text, " --range %.3g,%.3g", report.ranges[0].low, report.ranges[0].high);
  }
  return text + "\n";
}

}  // namespace

absl::Status Render(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(render::Options options, ParsePictureOptions(arguments.picture));
  options.stride = arguments.stride;
  ASSIGN_OR_RETURN(render::Output output,
                   render::Output::Create(arguments.output, options.frames_a_second));
  std::optional<Session> session;
  if (NamesJob(arguments.files)) {
    ASSIGN_OR_RETURN(session, Session::Open(arguments, console));
  }
  ASSIGN_OR_RETURN(const render::Run run, session ? RunOfJob(arguments, session->client, console)
                                                  : RunOfFiles(arguments, console));
  const auto progress = [&](int64_t done, int64_t count) {
    if (count > 1)
      console.Progress(1.0 * done / count, absl::StrCat("picture ", done, " of ", count));
    return Interrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const render::Report report, render::Render(run, options, output, progress));
  console.EndProgress();
  for (const std::string& note : report.notes) console.Warn(note);
  console.Result((arguments.json ? RenderJson : ReportText)(arguments.output, report));
  return absl::OkStatus();
}

}  // namespace orrery::cli
