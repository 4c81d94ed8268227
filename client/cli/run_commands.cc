// The commands that make one job.
#include <algorithm>
#include <cfloat>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/commands.h"
#include "client/cli/frame_saver.h"
#include "client/cli/input.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_match.h"
#include "client/cli/job_physics.h"
#include "client/cli/job_reporter.h"
#include "client/cli/job_text.h"
#include "client/cli/json.h"
#include "client/cli/names.h"
#include "client/cli/parameters.h"
#include "client/cli/session.h"
#include "client/formats/systems.h"
#include "client/formats/unit_names.h"

namespace orrery::cli {
namespace {

struct NewJob {
  v1::JobSpec spec;
  formats::Snapshot bodies;  // Empty for a model.
};

// A system column makes an ensemble, and an ensemble's options make other bodies an ensemble of
// one.
absl::Status SettleEnsemble(const Arguments& arguments, NewJob& job) {
  formats::Snapshot& bodies = job.bodies;
  if (job.spec.task() == v1::TASK_FORCES) {
    if (formats::SystemBounds(bodies).size() > 2) {
      return absl::InvalidArgumentError("forces takes one system; choose it with --system LABEL");
    }
    bodies.system = {};
  } else if (!bodies.system.empty()) {
    job.spec.mutable_ensemble();
  } else if (job.spec.has_ensemble()) {
    if (bodies.size() < 2 || bodies.size() > formats::kMostSystemBodies) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--megno and --max-steps are for systems of 2 to ", formats::kMostSystemBodies,
          " bodies, and ", arguments.files[0], " has ", FormatCount(bodies.size())));
    }
    bodies.system.assign(bodies.size(), 0);
  }
  return formats::CheckSystemSizes(bodies);
}

// Empty if it is too long for a label.
std::string GridLabel(const Arguments& arguments) {
  constexpr size_t kLongestLabel = 256;
  const std::string label =
      absl::StrJoin(arguments.grid, " ", [](std::string* text, const auto& axis) {
        *text += absl::StrReplaceAll(axis, {{" ", ""}});
      });
  return label.size() <= kLongestLabel && CheckUtf8(label).ok() ? label : "";
}

absl::StatusOr<NewJob> PrepareJob(const Arguments& arguments, Console& console, bool forces_only) {
  NewJob job;
  // Before the file, which may take long to read, and may start at any time.
  Settings early = arguments.settings;
  if (!arguments.files.empty()) early.try_emplace("t-start", FormatExact(DBL_MIN));
  ASSIGN_OR_RETURN(job.spec, MakeSpec(arguments, early, forces_only));
  if (arguments.files.empty()) return job;
  if (arguments.files.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("give one file, not ", arguments.files[0], " and ", arguments.files[1],
                     "; -o names the output, and `orrery sweep` takes several inputs"));
  }
  ASSIGN_OR_RETURN(job.bodies, ReadJobBodies(arguments.files[0], arguments, console));
  Settings settings = arguments.settings;
  settings.merge(SettingsOf(job.bodies));
  ASSIGN_OR_RETURN(job.spec, MakeSpec(arguments, settings, forces_only));
  // --fields can name only an array that the job has.
  const bool listed = std::ranges::any_of(arguments.fields, [](const std::string& name) {
    return ParseName<v1::BodyField>(name).value_or(v1::BODY_FIELD_MASS) == v1::BODY_FIELD_SOFTENING;
  });
  const bool common = CommonSoftening(job.bodies).has_value();
  if (common && listed) {
    job.spec.mutable_physics()->clear_softening();
  } else if (common) {
    job.bodies.softening = {};
    (*job.spec.mutable_labels())[kSofteningLabel] = "true";
  }
  if (forces_only) {
    job.bodies.radius = {};
    job.bodies.absorbed = {};
  }
  RETURN_IF_ERROR(SettleEnsemble(arguments, job));
  if (const std::string label = GridLabel(arguments); !label.empty()) {
    (*job.spec.mutable_labels())[kGridLabel] = label;
  }
  if (job.bodies.unit_sizes) {
    (*job.spec.mutable_labels())[kUnitSizesLabel] =
        formats::FormatUnitSizes(*job.bodies.unit_sizes);
  }
  if (!arguments.output.empty() &&
      arguments.saved_coordinates() != formats::Coordinates::kCartesian) {
    const int64_t count = formats::SystemBounds(job.bodies)[1];
    RETURN_IF_ERROR(
        formats::FindOrbits(job.bodies, 0, count, arguments.saved_coordinates()).status());
  }
  return job;
}

// One body with the optional arrays that the job's frames will have.
formats::Snapshot SampleOfFrames(const formats::Snapshot& input, bool forces_only) {
  formats::Snapshot sample;
  if (!input.id.empty()) sample.id = {0};
  if (!input.type.empty()) sample.type = {0};
  if (!input.softening.empty()) sample.softening = {0};
  if (!input.system.empty()) sample.system = {0};
  if (!input.radius.empty()) {
    sample.radius = {0};
    sample.absorbed = {0};
  }
  if (forces_only) {
    sample.acceleration = {0, 0, 0};
    sample.potential = {0};
  }
  return sample;
}

// The server answers a request id that it knows with that id's job, whatever was asked.
absl::Status CheckRetry(const client::Client& client, const v1::JobSpec& spec,
                        const formats::Snapshot& bodies, const v1::Job& job, Console& console) {
  ASSIGN_OR_RETURN(std::string difference, SubmissionDifference(client, spec, bodies, job));
  if (StartTime(job.spec()) != StartTime(spec)) {
    difference = absl::StrCat("--t-start is ", StartTime(job.spec()), ", not ", StartTime(spec));
  }
  if (!difference.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--request-id ", ShellWord(job.request_id()), " belongs to a different job, ",
                     job.id(), ", whose ", difference, "; use another id, or delete that job"));
  }
  if (const double end = job.spec().physics().end_time(); end != spec.physics().end_time()) {
    console.Warn(absl::StrCat("job ", job.id(), " goes on to t = ", ClockTime(job.spec(), end),
                              ", and so do its results; `orrery fetch --frame` saves an earlier "
                              "frame"));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> SubmitJob(const Session& session, const Arguments& arguments,
                                  const v1::JobSpec& spec, const formats::Snapshot& bodies,
                                  Console& console) {
  const std::string request_id =
      arguments.request_id.empty() ? client::NewRequestId() : arguments.request_id;
  if (bodies.size() > 0) console.Progress(0, "sending " + Counted(bodies.size(), "body", "bodies"));
  absl::StatusOr<v1::Job> job = session.client.Submit(spec, bodies, request_id);
  console.EndProgress();
  if (job.ok() && !arguments.request_id.empty())
    RETURN_IF_ERROR(CheckRetry(session.client, spec, bodies, *job, console));
  if (job.ok()) return job;
  if (UserInterrupted() && session.private_server == nullptr)
    CancelIfStored(session.client, request_id);
  // Past a stated limit is bad input too.
  if (absl::IsResourceExhausted(job.status())) return absl::OutOfRangeError(job.status().message());
  return session.Explain(job.status());
}

// Says what became of the job, after `run` has stopped waiting for it.
absl::Status Abandon(const Session& session, const v1::Job& job, const absl::Status& why) {
  if (session.private_server != nullptr) return session.Explain(why);
  if (UserInterrupted()) {
    const Deadline deadline(kTidyTimeout);
    const absl::StatusOr<v1::Job> stopped =
        session.client.StoppedBy(deadline.token()).Cancel(job.id());
    if (stopped.ok())
      return absl::CancelledError(
          absl::StrCat("interrupted; job ", job.id(), " is ", StateName(stopped->state())));
    return absl::UnavailableError(
        absl::StrCat("interrupted, but the server did not confirm the cancel; try `orrery cancel ",
                     job.id(), "`"));
  }
  if (absl::IsNotFound(why)) return absl::AbortedError(why.message());
  return {why.code(),
          absl::StrCat(why.message(), "; `orrery wait ", job.id(), "` picks the job up again")};
}

// The frames die with a private server, so the latest goes wherever it can. Returns a sentence.
std::string Rescue(const Session& session, const v1::Job& job) {
  if (session.private_server == nullptr) {
    return absl::StrCat("The frames are kept: `orrery fetch ", job.id(),
                        " -o FILE` saves the latest");
  }
  absl::StatusOr<client::Frame> frame = session.client.GetFrame(job.id());
  if (!frame.ok())
    return absl::StrCat("The latest frame could not be read: ", frame.status().message());
  SetPhysics(job, frame->bodies);
  PutOnClock(job.spec(), *frame);
  for (const char* folder : std::initializer_list<const char*>{".", std::getenv("TMPDIR"), "/tmp",
                                                               std::getenv("HOME")}) {
    if (folder == nullptr || *folder == '\0') continue;
    const std::string path =
        std::filesystem::path(folder) / absl::StrCat("orrery-", job.id(), ".csv");
    if (formats::WriteBodies(path, frame->bodies, WithSoftenings(job, {})).ok()) {
      return absl::StrCat("Frame ", frame->index, " (t = ", frame->diagnostics.time(),
                          ") is saved in ", path);
    }
  }
  return "No other folder could take the result either";
}

// Saves all that was asked for as float64, since the frames die with a private server.
absl::Status SaveWide(const Session& session, Arguments arguments, const v1::Job& job,
                      const FrameSaver& narrow, Console& console) {
  arguments.float32 = false;
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments, console));
  saver.NameSystems(narrow.system_names());
  return saver.SaveStored(session.client, job);
}

// -o promises the state at the end time, so a job that stopped short leaves that file alone.
absl::Status Conclude(const Session& session, const Arguments& arguments, const v1::Job& job,
                      FrameSaver& saver, Console& console) {
  const absl::Status outcome = Outcome(job);
  if (outcome.ok()) {
    const absl::Status saved = saver.SaveStored(session.client, job);
    if (saved.ok()) return absl::OkStatus();
    const bool widened = arguments.float32 && absl::IsOutOfRange(saved) &&
                         session.private_server != nullptr &&
                         SaveWide(session, arguments, job, saver, console).ok();
    return absl::AbortedError(absl::StrCat(
        saved.message(), "\n",
        widened ? "The result is saved as float64 in " + arguments.output : Rescue(session, job)));
  }
  std::string message(outcome.message());
  const bool shared = session.private_server == nullptr;
  if (client::IsAtLimit(job)) {
    absl::StrAppend(&message, "\n",
                    shared ? absl::StrCat("To go on: `orrery resume ", job.id(),
                                          "` with a new --wall-limit or --output-limit")
                           : "A private server keeps no jobs: run it again with a higher limit");
  }
  if (job.frame_count() > 1) {
    if (!saver.series()) saver.SkipBodies();
    saver.SaveStored(session.client, job).IgnoreError();  // The job's own failure matters more.
    if (!arguments.output.empty() && !saver.series())
      absl::StrAppend(&message, "\n", Rescue(session, job));
  }
  return {outcome.code(), message};
}

absl::Status RunJob(const Arguments& arguments, Console& console, bool forces_only) {
  ASSIGN_OR_RETURN(FrameSaver saver, FrameSaver::Create(arguments, console));
  ASSIGN_OR_RETURN(NewJob prepared, PrepareJob(arguments, console, forces_only));
  auto& [spec, bodies] = prepared;
  RETURN_IF_ERROR(saver.CheckTables(spec));
  RETURN_IF_ERROR(saver.CheckFields(SampleOfFrames(bodies, forces_only)));
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console, FallbackFor(spec)));
  ASSIGN_OR_RETURN(const v1::Job submitted, SubmitJob(session, arguments, spec, bodies, console));
  saver.NameSystems(std::move(bodies.system_names));
  bodies = {};

  JobReporter reporter(console);
  const absl::StatusOr<v1::Job> job = session.client.Wait(submitted.id(), reporter.AsCallback());
  if (!job.ok()) return Abandon(session, submitted, job.status());
  absl::Status status = Conclude(session, arguments, *job, saver, console);
  console.Result(arguments.json ? JobJson(*job) : reporter.Summary(*job) + saver.report());
  return status;
}

}  // namespace

absl::Status Run(const Arguments& arguments, Console& console) {
  return RunJob(arguments, console, /*forces_only=*/false);
}

absl::Status Forces(const Arguments& arguments, Console& console) {
  return RunJob(arguments, console, /*forces_only=*/true);
}

absl::Status Submit(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const NewJob prepared, PrepareJob(arguments, console, /*forces_only=*/false));
  const auto& [spec, bodies] = prepared;
  if (!arguments.grid.empty() && !spec.labels().contains(kGridLabel)) {
    console.Warn(
        "the grid is too long to be kept with the job; `orrery run` with the same --request-id "
        "saves the outcomes with its values");
  }
  if (!bodies.system_names.empty()) {
    console.Warn(
        "the server knows the systems by number, from 0 in the order in which they first appear; "
        "`orrery run` with the same --request-id saves them by name");
  }
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job job, SubmitJob(session, arguments, spec, bodies, console));
  console.Result(arguments.json ? JobJson(job) : Printable(job.id()) + "\n");
  return absl::OkStatus();
}

}  // namespace orrery::cli
