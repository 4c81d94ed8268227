// The commands that read a job's frames.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/frame_choice.h"
#include "client/cli/frame_saver.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_reporter.h"
#include "client/cli/job_text.h"
#include "client/cli/json.h"
#include "client/cli/session.h"
#include "client/cli/tables.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

std::string FrameHeading(const v1::Diagnostics& at) {
  return absl::StrFormat("%6s %12s %10s %15s %15s %15s%s\n", "FRAME", "TIME", "STEP", "KINETIC",
                         "POTENTIAL", "ENERGY",
                         at.has_structure() ? "    HALF-MASS       VIRIAL        BOUND" : "");
}

std::string FrameLine(const client::Frame& frame) {
  const v1::Diagnostics& at = frame.diagnostics;
  std::string line = absl::StrFormat("%6d %12.6g %10d %15.9g %15.9g %15.9g", frame.index, at.time(),
                                     at.step(), at.kinetic_energy(),
                                     at.potential_energy() + at.external_energy(), TotalEnergy(at));
  if (const v1::Structure& shape = at.structure(); at.has_structure()) {
    absl::StrAppendFormat(&line, " %12.6g %12.6g %12.6g", HalfMassRadius(shape),
                          shape.virial_ratio(), shape.bound_mass());
  }
  return line + "\n";
}

// The events that led up to the frame, then the frame. An ensemble's only news is how it ended.
std::string FrameLines(const client::Frame& frame, std::span<const int64_t> ids, bool first) {
  const v1::Diagnostics& at = frame.diagnostics;
  if (at.has_ensemble()) {
    return frame.index == 0 ? "" : Fact("Outcomes", DescribeOutcomes(at.ensemble()));
  }
  std::string lines = first ? FrameHeading(at) : "";
  for (const v1::Event& event : frame.events) {
    absl::StrAppend(&lines, "       ", DescribeEvent(event, ids), "\n");
  }
  return lines + FrameLine(frame);
}

absl::Status CheckFrameExists(const v1::Job& job, int64_t index) {
  RETURN_IF_ERROR(CheckHasFrames(job));
  return PlaceOfFrame(index, job.frame_count(), "job " + job.id()).status();
}

}  // namespace

absl::Status Watch(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments, console));
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job start, session.client.Get(arguments.id));
  RETURN_IF_ERROR(saver.CheckTables(start.spec()));
  const int64_t first = arguments.first_frame.value_or(0);
  if (first > 0 && client::IsFinished(start)) RETURN_IF_ERROR(CheckFrameExists(start, first));

  JobReporter reporter(console);
  std::vector<v1::Frame> frames;
  std::vector<v1::Event> events;
  int64_t seen = 0;
  const auto on_frame = [&](client::Frame frame) -> absl::Status {
    RETURN_IF_ERROR(saver.Add(session.client, start, frame));
    if (arguments.json) {
      frames.emplace_back().set_index(frame.index);
      *frames.back().mutable_diagnostics() = frame.diagnostics;
      events.insert(events.end(), frame.events.begin(), frame.events.end());
    } else if (!console.stdout_taken()) {
      console.Result(FrameLines(frame, saver.ids(), seen == 0));
    }
    ++seen;
    return console.status();
  };
  v1::StreamFramesRequest request = saver.Request(start);
  request.set_events(true);
  const absl::StatusOr<v1::Job> job =
      session.client.Watch(request, reporter.AsCallback(), on_frame);
  console.EndProgress();
  // The diagnostics so far are worth keeping however the watch ended.
  if (!job.ok() || seen == 0) saver.SkipBodies();
  const absl::Status saved = saver.Finish(session.client, job.value_or(start));
  if (Interrupted()) return absl::CancelledError("detached; the work goes on");
  RETURN_IF_ERROR(job.status());
  RETURN_IF_ERROR(saved);

  if (arguments.json) console.Result(WatchJson(*job, frames, events, saver.ids()));
  for (const absl::string_view line : absl::StrSplit(saver.report(), '\n', absl::SkipEmpty()))
    console.Note(std::string(line));
  const bool cut_short =
      arguments.no_follow || (arguments.max_frames > 0 && seen == arguments.max_frames);
  return cut_short ? absl::OkStatus() : Outcome(*job);
}

absl::Status Fetch(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments, console));
  if (arguments.output.empty() && !saver.wants_every_frame()) {
    return absl::InvalidArgumentError(
        "say what to save: -o FILE for bodies, or --diagnostics, --events or --outcomes FILE");
  }
  if (arguments.first_frame && !saver.wants_every_frame()) {
    return absl::InvalidArgumentError(
        "--first-frame needs {frame} in the name after -o; for one frame use --frame");
  }
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job job, session.client.Get(arguments.id));
  RETURN_IF_ERROR(saver.CheckTables(job.spec()));
  RETURN_IF_ERROR(
      CheckFrameExists(job, arguments.frame.value_or(arguments.first_frame.value_or(0))));
  RETURN_IF_ERROR(saver.SaveStored(session.client, job));
  WarnIfFramesStopShort(job, arguments, console);
  console.Result(arguments.json ? JobJson(job) : saver.report());
  return absl::OkStatus();
}

}  // namespace orrery::cli
