#include "client/cli/frame_saver.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/display.h"
#include "client/cli/job_physics.h"
#include "client/cli/job_text.h"
#include "client/cli/names.h"
#include "client/cli/parameters.h"
#include "client/cli/tables.h"
#include "client/cli/values.h"
#include "client/formats/formats.h"
#include "client/formats/series.h"

namespace orrery::cli {
namespace {

// Frames are finite, so an infinity is float32's overflow. Beside larger values, one that is too
// small for it does no harm. `nonzero` says that the array had a value other than 0.
absl::Status CheckFloat32(const char* field, const std::vector<double>& values, bool nonzero) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  const bool vanished =
      !values.empty() && largest < std::numeric_limits<float>::min() && (nonzero || largest > 0);
  if (!std::isinf(largest) && !vanished) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("--float32: the field ", field,
                   vanished ? " is too small for float32, which starts at 1.2e-38"
                            : " is too large for float32, which ends at 3.4e38",
                   "; leave out --float32, or use other units"));
}

// `whole` says that no body was left out, so that the diagnostics speak of these.
absl::Status CheckFloat32(const client::Frame& frame, bool whole) {
  const formats::Snapshot& bodies = frame.bodies;
  const v1::Diagnostics& at = frame.diagnostics;
  RETURN_IF_ERROR(CheckFloat32("mass", bodies.mass, whole && at.total_mass() > 0));
  RETURN_IF_ERROR(CheckFloat32("radius", bodies.radius, false));
  RETURN_IF_ERROR(CheckFloat32("position", bodies.position, false));
  RETURN_IF_ERROR(CheckFloat32("velocity", bodies.velocity, whole && at.kinetic_energy() > 0));
  RETURN_IF_ERROR(CheckFloat32("acceleration", bodies.acceleration, false));
  return CheckFloat32("potential", bodies.potential, whole && at.potential_energy() < 0);
}

// Frames are numbered from 0, so a run that goes on from one would replace those before it too.
absl::Status CheckSeriesSparesInput(const Arguments& arguments) {
  if (arguments.files.empty() || !formats::IsSeries(arguments.output) ||
      !formats::WouldReplace(arguments.output, arguments.files[0])) {
    return absl::OkStatus();
  }
  const std::filesystem::path pattern = arguments.output;
  const std::string other = pattern.parent_path() / ("next_" + pattern.filename().string());
  return absl::InvalidArgumentError(absl::StrCat(
      "the input ", arguments.files[0], " is one of the series ", arguments.output,
      ", which this run would replace from frame 0; give the new series another name, as -o ",
      ShellWord(other)));
}

absl::Status CheckTablePaths(const Arguments& arguments) {
  std::vector<std::pair<const char*, std::string>> taken = {{"bodies", arguments.output}};
  if (!arguments.files.empty()) taken.emplace_back("bodies", arguments.files[0]);
  for (const auto& [table, path] :
       {std::pair("diagnostics", arguments.diagnostics), std::pair("events", arguments.events),
        std::pair("outcomes", arguments.outcomes)}) {
    if (path.empty()) continue;
    if (const absl::Status status = formats::OutputFile::Check(path); !status.ok()) {
      return absl::InvalidArgumentError(status.message());
    }
    for (const auto& [content, other] : taken) {
      if (!formats::WouldReplace(other, path)) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("--", table, " would replace the ", content, " in ", path));
    }
    taken.emplace_back(table, path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FrameSaver> FrameSaver::Create(const Arguments& arguments, Console& console) {
  FrameSaver saver;
  saver.console_ = &console;
  saver.options_ = {.coordinates = arguments.saved_coordinates(),
                    .format = arguments.format,
                    .float32 = arguments.float32,
                    .frame = true};
  saver.path_ = arguments.output;
  saver.series_ = formats::IsSeries(arguments.output);
  saver.diagnostics_.path = arguments.diagnostics;
  saver.events_.path = arguments.events;
  saver.outcomes_.path = arguments.outcomes;
  if (!saver.path_.empty()) {
    RETURN_IF_ERROR(formats::CheckWritable(formats::FramePath(saver.path_, 0), saver.options_));
  }
  RETURN_IF_ERROR(CheckSeriesSparesInput(arguments));
  RETURN_IF_ERROR(CheckTablePaths(arguments));
  saver.grid_ = arguments.grid;
  if (saver.options_.coordinates != formats::Coordinates::kCartesian &&
      (arguments.stride > 1 || !arguments.fields.empty())) {
    return absl::InvalidArgumentError(
        "orbital elements need every body and field; leave out --stride and --fields, or save "
        "positions and velocities");
  }

  v1::StreamFramesRequest& request = saver.request_;
  for (const std::string& name : arguments.fields) {
    const absl::StatusOr<v1::BodyField> field = ParseName<v1::BodyField>(name);
    RETURN_IF_ERROR(ForFlag("fields", field.status()));
    request.add_fields(*field);
  }
  request.set_float32(arguments.float32);
  request.set_body_stride(arguments.stride);
  request.set_first_frame(arguments.frame.value_or(arguments.first_frame.value_or(0)));
  request.set_max_frames(arguments.frame ? 1 : arguments.max_frames);
  request.set_no_follow(arguments.no_follow);
  return saver;
}

absl::Status FrameSaver::CheckFields(const formats::Snapshot& sample) const {
  for (const int field : request_.fields()) {
    const bool given = field != v1::BODY_FIELD_ACCELERATION && field != v1::BODY_FIELD_POTENTIAL;
    if ((field == v1::BODY_FIELD_ID && sample.id.empty()) ||
        (field == v1::BODY_FIELD_TYPE && sample.type.empty()) ||
        (field == v1::BODY_FIELD_SOFTENING && sample.softening.empty()) ||
        (field == v1::BODY_FIELD_RADIUS && sample.radius.empty()) ||
        (field == v1::BODY_FIELD_SYSTEM && sample.system.empty()) ||
        (field == v1::BODY_FIELD_ABSORBED && sample.absorbed.empty()) ||
        (field == v1::BODY_FIELD_ACCELERATION && sample.acceleration.empty()) ||
        (field == v1::BODY_FIELD_POTENTIAL && sample.potential.empty())) {
      return absl::InvalidArgumentError(
          absl::StrCat("--fields: this job has no ", Name(static_cast<v1::BodyField>(field)),
                       given ? ", since its input has none" : "; `orrery forces` computes it"));
    }
  }
  return absl::OkStatus();
}

absl::Status FrameSaver::CheckTables(const v1::JobSpec& spec) const {
  const char* problem = nullptr;
  if (spec.has_ensemble()) {
    if (!events_.path.empty()) problem = "--events: an ensemble logs none; use --outcomes";
    if (!diagnostics_.path.empty()) problem = "--diagnostics: an ensemble has none; use --outcomes";
  } else if (!outcomes_.path.empty()) {
    problem = "--outcomes is for an ensemble: a file with a system column, or --grid";
  } else if (!events_.path.empty() && !LogsEvents(spec)) {
    problem =
        "--events: this job logs none; it needs --collisions, --encounter-distance or "
        "--escape-distance";
  }
  if (problem != nullptr) return absl::InvalidArgumentError(problem);
  const auto has = [&](v1::BodyField field) {
    return std::ranges::count(request_.fields(), field) > 0;
  };
  const bool whole = request_.fields().empty()
                         ? spec.task() != v1::TASK_FORCES
                         : has(v1::BODY_FIELD_MASS) && has(v1::BODY_FIELD_POSITION) &&
                               has(v1::BODY_FIELD_VELOCITY);
  return path_.empty() || whole
             ? absl::OkStatus()
             : formats::CheckWritable(formats::FramePath(path_, 0), options_, whole);
}

absl::Status FrameSaver::Write(const std::string& path, const v1::Job& job, client::Frame& frame) {
  RETURN_IF_ERROR(CheckFields(frame.bodies));
  if (request_.float32()) RETURN_IF_ERROR(CheckFloat32(frame, request_.body_stride() <= 1));
  SetPhysics(job, frame.bodies);
  frame.bodies.system_names = system_names_;
  frame.bodies.time = frame.diagnostics.time();
  const bool whole = request_.fields().empty();
  ASSIGN_OR_RETURN(
      const auto notes,
      formats::WriteBodies(path, frame.bodies, whole ? WithSoftenings(job, options_) : options_));
  // Each starts with the path, which differs from frame to frame.
  for (const std::string& note : notes)
    console_->WarnOnce(series_ ? path_ + note.substr(path.size()) : note);
  return absl::OkStatus();
}

v1::StreamFramesRequest FrameSaver::BodiesRequest(const v1::Job& job) const {
  v1::StreamFramesRequest request = request_;
  request.set_id(job.id());
  if (request.fields().empty() && job.spec().task() == v1::TASK_FORCES) {
    request.add_fields(v1::BODY_FIELD_ACCELERATION);
    request.add_fields(v1::BODY_FIELD_POTENTIAL);
  }
  return request;
}

v1::StreamFramesRequest FrameSaver::Request(const v1::Job& job) const {
  v1::StreamFramesRequest request = BodiesRequest(job);
  request.set_events(!events_.path.empty());
  request.set_outcomes(!outcomes_.path.empty());
  if (!series_) {
    request.set_diagnostics_only(true);
    request.clear_fields();
  }
  return request;
}

absl::Status FrameSaver::Table::Open() {
  if (file == nullptr) {
    ASSIGN_OR_RETURN(file, formats::OutputFile::Create(path));
  }
  return absl::OkStatus();
}

formats::Grid FrameSaver::FindGrid(const v1::Job& job) const {
  std::vector<std::string> axes = grid_;
  const auto& labels = job.spec().labels();
  if (axes.empty() && labels.contains(kGridLabel))
    axes = absl::StrSplit(labels.at(kGridLabel), ' ');
  return formats::Grid::Parse(axes).value_or(formats::Grid());
}

absl::Status FrameSaver::FetchIds(const client::Client& client, const v1::Job& job) {
  v1::StreamFramesRequest request;
  request.set_id(job.id());
  request.set_max_frames(1);
  request.add_fields(v1::BODY_FIELD_ID);
  return client.StreamFrames(request, [&](client::Frame first) {
    ids_ = std::move(first.bodies.id);
    return absl::OkStatus();
  });
}

absl::Status FrameSaver::Add(const client::Client& client, const v1::Job& job,
                             client::Frame& frame) {
  PutOnClock(job.spec(), frame);
  if (series_) RETURN_IF_ERROR(Write(formats::FramePath(path_, frame.index), job, frame));
  if (!diagnostics_.path.empty()) {
    RETURN_IF_ERROR(diagnostics_.Open());
    RETURN_IF_ERROR(diagnostics_.file->Write(DiagnosticsRows(job, frame, added_ == 0)));
    ++diagnostics_.rows;
  }
  if (!ids_ && (!events_.path.empty() || !frame.events.empty())) {
    RETURN_IF_ERROR(FetchIds(client, job));
  }
  if (!events_.path.empty()) {
    RETURN_IF_ERROR(events_.Open());
    RETURN_IF_ERROR(events_.file->Write(EventRows(job, frame, ids(), added_ == 0)));
    events_.rows += std::ssize(frame.events);
  }
  if (!outcomes_.path.empty() && frame.outcomes.size() > 0) {
    RETURN_IF_ERROR(outcomes_.Open());
    RETURN_IF_ERROR(
        WriteOutcomes(job, frame.outcomes, system_names_, FindGrid(job), *outcomes_.file));
    outcomes_.rows = frame.outcomes.size();
  }
  ++added_;
  last_added_ = frame.index;
  return absl::OkStatus();
}

absl::Status FrameSaver::SaveOneFrame(const client::Client& client, const v1::Job& job) {
  v1::StreamFramesRequest request = BodiesRequest(job);
  int64_t index = job.frame_count() - 1;
  if (request.max_frames() > 0) {
    const int64_t first =
        request.first_frame() + (request.first_frame() < 0 ? job.frame_count() : 0);
    index = first + std::min(request.max_frames() - 1, index - first);
  }
  request.set_first_frame(last_added_.value_or(index));
  request.set_max_frames(1);
  request.set_no_follow(true);
  bool saved = false;
  RETURN_IF_ERROR(client.StreamFrames(request, [&](client::Frame frame) -> absl::Status {
    PutOnClock(job.spec(), frame);
    RETURN_IF_ERROR(Write(path_, job, frame));
    saved = true;
    report_ += Fact("Saved", absl::StrCat(path_, " (frame ", frame.index,
                                          ", t = ", frame.diagnostics.time(), ")"));
    return absl::OkStatus();
  }));
  return saved ? absl::OkStatus()
               : absl::DataLossError(
                     absl::StrCat("the server did not send frame ", request.first_frame()));
}

absl::Status FrameSaver::Finish(const client::Client& client, const v1::Job& job) {
  const std::string frames = absl::StrCat(" (", Counted(added_, "frame", "frames"), ")");
  if (series_ && last_added_) {
    report_ += Fact("Saved", path_ + frames);
    const int64_t count = std::max(job.frame_count(), *last_added_ + 1);
    const auto leftovers =
        formats::DescribeLeftovers(path_, [&](int64_t frame) { return frame >= count; });
    if (leftovers) console_->Warn(*leftovers);
  }
  const auto commit = [&](Table& table, const char* one, const char* many) -> absl::Status {
    if (table.file == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(table.file->Commit());
    report_ += Fact("Saved", absl::StrCat(table.path, " (", Counted(table.rows, one, many), ")"));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(commit(diagnostics_, "frame", "frames"));
  RETURN_IF_ERROR(commit(events_, "event", "events"));
  RETURN_IF_ERROR(commit(outcomes_, "system", "systems"));
  return path_.empty() || series_ || job.frame_count() == 0 ? absl::OkStatus()
                                                            : SaveOneFrame(client, job);
}

absl::Status FrameSaver::SaveStored(const client::Client& client, const v1::Job& job) {
  if (wants_every_frame()) {
    v1::StreamFramesRequest request = Request(job);
    request.set_no_follow(true);
    RETURN_IF_ERROR(
        client.StreamFrames(request, [&](client::Frame frame) { return Add(client, job, frame); }));
  }
  return Finish(client, job);
}

}  // namespace orrery::cli
