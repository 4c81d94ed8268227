// The commands that read a job's frames.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/frame_saver.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_text.h"
#include "client/cli/json.h"
#include "client/cli/names.h"
#include "client/cli/session.h"

namespace orrery::cli {
namespace {

std::string FrameHeading() {
  return absl::StrFormat("%6s %12s %10s %15s %15s %15s\n", "FRAME", "TIME", "STEP", "KINETIC",
                         "POTENTIAL", "ENERGY");
}

std::string FrameLine(const client::Frame& frame) {
  const v1::Diagnostics& at = frame.diagnostics;
  return absl::StrFormat("%6d %12.6g %10d %15.9g %15.9g %15.9g\n", frame.index, at.time(),
                         at.step(), at.kinetic_energy(), at.potential_energy(), Energy(at));
}

absl::Status CheckFrameExists(const v1::Job& job, int64_t index) {
  const int64_t count = job.frame_count();
  if (count == 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", job.id(), " is ", Name(job.state()), " and has no frames",
                     client::IsFinished(job) ? "" : " yet; `orrery wait` waits for it"));
  }
  if (index >= -count && index < count) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("job ", job.id(), " has no frame ", index, "; it has frames 0 to ", count - 1));
}

}  // namespace

absl::Status Watch(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments));
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job start, session.client.Get(arguments.id));
  const int64_t first = arguments.first_frame.value_or(0);
  if (first > 0 && client::IsFinished(start)) RETURN_IF_ERROR(CheckFrameExists(start, first));

  JobReporter reporter(console);
  std::vector<v1::Frame> frames;
  int64_t seen = 0;
  const auto on_frame = [&](const client::Frame& frame) -> absl::Status {
    RETURN_IF_ERROR(saver.Add(frame));
    if (arguments.json) {
      frames.emplace_back().set_index(frame.index);
      *frames.back().mutable_diagnostics() = frame.diagnostics;
    } else if (!console.stdout_taken()) {
      console.Result((seen == 0 ? FrameHeading() : "") + FrameLine(frame));
    }
    ++seen;
    return console.status();
  };
  const absl::StatusOr<v1::Job> job =
      session.client.Watch(saver.Request(start), reporter.AsCallback(), on_frame);
  console.EndProgress();
  // The diagnostics so far are worth keeping however the watch ended.
  if (!job.ok() || seen == 0) saver.SkipBodies();
  const absl::Status saved = saver.Finish(session.client, job.value_or(start));
  if (Interrupted()) return absl::CancelledError("detached; the work goes on");
  RETURN_IF_ERROR(job.status());
  RETURN_IF_ERROR(saved);

  if (arguments.json) console.Result(JobJson(*job, &frames));
  for (const absl::string_view line : absl::StrSplit(saver.report(), '\n', absl::SkipEmpty()))
    console.Note(std::string(line));
  const bool cut_short =
      arguments.no_follow || (arguments.max_frames > 0 && seen == arguments.max_frames);
  return cut_short ? absl::OkStatus() : Outcome(*job);
}

absl::Status Fetch(const Arguments& arguments, Console& console) {
  if (arguments.output.empty() && arguments.diagnostics.empty()) {
    return absl::InvalidArgumentError(
        "say what to save: -o FILE for bodies, or --diagnostics FILE");
  }
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments));
  if (arguments.first_frame && !saver.wants_every_frame()) {
    return absl::InvalidArgumentError(
        "--first-frame needs {frame} in the name after -o; for one frame use --frame");
  }
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job job, session.client.Get(arguments.id));
  RETURN_IF_ERROR(
      CheckFrameExists(job, arguments.frame.value_or(arguments.first_frame.value_or(0))));
  RETURN_IF_ERROR(saver.SaveStored(session.client, job));
  if (job.state() != v1::JOB_STATE_SUCCEEDED && !arguments.frame) {
    console.Warn(absl::StrCat("the job is ", Name(job.state()),
                              ", so its frames stop short of the end time"));
  }
  console.Result(arguments.json ? JobJson(job) : saver.report());
  return absl::OkStatus();
}

}  // namespace orrery::cli
