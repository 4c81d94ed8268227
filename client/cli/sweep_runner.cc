#include "client/cli/sweep_runner.h"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/job_match.h"
#include "client/cli/job_physics.h"
#include "client/cli/job_text.h"
#include "client/cpp/sleep.h"
#include "client/formats/formats.h"
#include "client/formats/output_file.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

// Jobs start roughly in the order of their submission, so the oldest open ones are those to ask.
constexpr size_t kPolledRuns = 64;

SweepRow ResultCells(const v1::Job& job) {
  const auto known = [](bool has, double value) { return has ? FormatExact(value) : ""; };
  std::string message = job.has_failure() ? job.failure().message() : job.state_reason();
  if (message.empty()) message = absl::StrJoin(job.warnings(), " ");
  return {{"id", job.id()},
          {"state", StateName(job.state())},
          {"n", absl::StrCat(job.body_count())},
          {"steps", absl::StrCat(job.progress().steps())},
          {"time", FormatExact(ClockTime(job.spec(), job.progress().time()))},
          {"dt", known(job.has_method(), job.method().time_step())},
          {"energy_initial", known(job.has_initial(), TotalEnergy(job.initial()))},
          {"energy_final", known(job.has_latest(), TotalEnergy(job.latest()))},
          {"energy_error", known(job.has_latest(), job.energy_error())},
          {"force_error", known(job.has_force_error(), job.force_error().percentile_99())},
          {"virial_ratio", known(job.method().has_virial_ratio(), job.method().virial_ratio())},
          {"wall_seconds", FormatExact(job.run_seconds())},
          {"device", DescribeDevices(job)},
          {"message", message}};
}

// Whether a refusal may be lifted when another job ends, unlike that of a job that is too large.
bool IsLackOfRoom(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && (absl::StrContains(status.message(), "quota of") ||
                                               absl::StrContains(status.message(), "disk"));
}

// As after `orrery continue`. A job without frames cannot have changed.
bool IsAnotherRun(const SweepRun& run, const v1::Job& job) {
  return job.frame_count() > 0 && !SpecDifference(run.spec, job).empty();
}

}  // namespace

SweepRunner::SweepRunner(const Arguments& arguments, const SweepPlan& plan,
                         const SweepTable& earlier, Console& console)
    : arguments_(arguments), plan_(plan), console_(console) {
  table_.columns = plan.axes;
  const auto add_column = [&](const std::string& column) {
    if (std::ranges::count(table_.columns, column) == 0) table_.columns.push_back(column);
  };
  for (const char* column :
       {"state", "n", "steps", "time", "dt", "energy_initial", "energy_final", "energy_error",
        "force_error", "virial_ratio", "wall_seconds", "device", "id", "run", "message"}) {
    add_column(column);
  }
  if (!arguments.save_dir.empty()) add_column("result");

  std::map<std::string, const SweepRow*> done;
  for (const SweepRow& row : earlier.rows) {
    if (Cell(row, "state") == StateName(v1::JOB_STATE_SUCCEEDED)) done[Cell(row, "run")] = &row;
  }
  for (size_t run = 0; run < plan.runs.size(); ++run) {
    const auto found = done.find(plan.runs[run].key);
    std::error_code ignored;
    const bool reuse = found != done.end() && (arguments.save_dir.empty() ||
                                               std::filesystem::exists(ResultPath(run), ignored));
    SweepRow& row =
        table_.rows.emplace_back(reuse ? *found->second : SweepRow{{"run", plan.runs[run].key}});
    Overwrite(plan.runs[run].cells, row);
    if (reuse && !arguments.save_dir.empty()) row["result"] = ResultPath(run);
    reused_ += reuse;
    if (!reuse) pending_.push_back(run);
  }
  // A column that the user added, or an earlier --save-dir, outlives the rewrite.
  if (reused_ > 0) std::ranges::for_each(earlier.columns, add_column);
}

std::string SweepRunner::ResultPath(size_t run) const {
  return std::filesystem::path(arguments_.save_dir) / (plan_.runs[run].key + ".csv");
}

int64_t SweepRunner::CountRows(v1::JobState state) const {
  return std::ranges::count(table_.rows, StateName(state),
                            [](const SweepRow& row) { return Cell(row, "state"); });
}

// The request id follows from the run, so the server knows a run that it was sent before. One
// that failed or was cancelled is replaced. One that was continued is no longer this run: it stays,
// and the run takes the next id of a series.
absl::StatusOr<v1::Job> SweepRunner::SubmitRun(const client::Client& client, const SweepRun& run,
                                               const formats::Snapshot& bodies) {
  const std::string first_id =
      absl::StrCat(absl::Hex(XXH3_64bits(plan_.group.data(), plan_.group.size())), "-", run.key);
  const auto submit = [&](const std::string& request_id) {
    absl::StatusOr<v1::Job> answer = client.Submit(run.spec, bodies, request_id);
    if (absl::IsCancelled(answer.status())) unanswered_ = request_id;
    return answer;
  };
  ASSIGN_OR_RETURN(v1::Job job, submit(first_id));
  for (int number = 2; IsAnotherRun(run, job); ++number) {
    ASSIGN_OR_RETURN(job, submit(absl::StrCat(first_id, "-", number)));
  }
  if (client::IsFinished(job) && !Outcome(job).ok()) {
    RETURN_IF_ERROR(client.Delete(job.id()));
    return submit(job.request_id());
  }
  if (!client::IsAtLimit(job)) return job;
  v1::ResumeJobRequest resume;
  resume.set_id(job.id());
  resume.set_wall_limit_seconds(run.spec.scheduling().wall_limit_seconds());
  resume.set_output_limit_bytes(run.spec.output().limit_bytes());
  return client.Resume(resume).value_or(job);  // Refused if today's limits are no higher.
}

absl::Status SweepRunner::SubmitPending(const client::Client& client,
                                        const std::vector<formats::Snapshot>& inputs) {
  const formats::Snapshot none;
  for (; !pending_.empty(); pending_.pop_front()) {
    const size_t run = pending_.front();
    SweepRow& row = table_.rows[run];
    if (run % kPolledRuns == 0 && !held_up_) {
      console_.Progress(0, absl::StrCat("submitting ", FormatCount(run + 1), "/",
                                        FormatCount(plan_.runs.size())));
    }
    const int input = plan_.runs[run].input;
    const absl::StatusOr<v1::Job> job =
        SubmitRun(client, plan_.runs[run], input < 0 ? none : inputs[input]);
    if (IsLackOfRoom(job.status()) && !open_.empty()) {
      if (!std::exchange(held_up_, true)) {
        console_.Note(Fact("Waiting",
                           "the server has no room for more runs; the rest are "
                           "submitted as these end"));
      }
      break;
    }
    if (absl::IsInvalidArgument(job.status()) || absl::IsResourceExhausted(job.status())) {
      // One run that is refused does not hold up the rest.
      row["state"] = StateName(v1::JOB_STATE_FAILED);
      row["message"] = std::string(job.status().message());
      ++unsuccessful_;
      continue;
    }
    RETURN_IF_ERROR(job.status());
    reused_ += job->state() == v1::JOB_STATE_SUCCEEDED;
    ASSIGN_OR_RETURN(const bool settled, Record(client, run, *job));
    if (!settled) open_.push_back(run);
  }
  return absl::OkStatus();
}

absl::Status SweepRunner::SaveResult(size_t run, const v1::Job& job, formats::Snapshot bodies) {
  SetPhysics(job, bodies);
  const std::string path = ResultPath(run);
  ASSIGN_OR_RETURN(
      const auto notes,
      formats::WriteBodies(path, bodies,
                           WithSoftenings(job, {.coordinates = arguments_.saved_coordinates()})));
  for (const std::string& note : notes)
    console_.WarnOnce(arguments_.save_dir + note.substr(path.size()));
  table_.rows[run]["result"] = path;
  return absl::OkStatus();
}

absl::StatusOr<bool> SweepRunner::Record(const client::Client& client, size_t run,
                                         const v1::Job& job) {
  SweepRow& row = table_.rows[run];
  if (job.state() == v1::JOB_STATE_SUCCEEDED && !arguments_.save_dir.empty()) {
    ASSIGN_OR_RETURN(client::Frame frame, client.GetFrame(job.id()));
    RETURN_IF_ERROR(SaveResult(run, job, std::move(frame.bodies)));
  }
  Overwrite(ResultCells(job), row);
  Overwrite(plan_.runs[run].cells, row);
  const bool settled = client::IsFinished(job) || client::IsAtLimit(job);
  unsuccessful_ += settled && job.state() != v1::JOB_STATE_SUCCEEDED;
  return settled;
}

absl::StatusOr<double> SweepRunner::Poll(const client::Client& client, size_t most) {
  double done = 0;
  bool running = false;
  waiting_reason_.clear();
  for (auto run = open_.begin(); run != open_.end() && most > 0; --most) {
    absl::StatusOr<v1::Job> job = client.Get(table_.rows[*run]["id"]);
    if (absl::IsNotFound(job.status())) {
      job.emplace().set_state(v1::JOB_STATE_CANCELLED);
      job->set_state_reason("the job was deleted");
    }
    RETURN_IF_ERROR(job.status());
    if (IsAnotherRun(plan_.runs[*run], *job)) {
      table_.rows[*run] = plan_.runs[*run].cells;
      table_.rows[*run]["run"] = plan_.runs[*run].key;
      pending_.splice(pending_.begin(), open_, run++);
      continue;
    }
    ASSIGN_OR_RETURN(const bool settled, Record(client, *run, *job));
    run = settled ? open_.erase(run) : std::next(run);
    if (!settled) done += job->progress().fraction();
    running = running || settled || job->state() == v1::JOB_STATE_RUNNING;
    if (waiting_reason_.empty()) waiting_reason_ = job->state_reason();
  }
  if (running) waiting_reason_.clear();
  return done;
}

absl::Status SweepRunner::Cancel(const client::Client& client) {
  if (!unanswered_.empty()) CancelIfStored(client, unanswered_);
  for (const SweepBatch& batch : batches_) {
    if (batch.job_id.empty()) continue;
    const Deadline deadline(kTidyTimeout);
    ASSIGN_OR_RETURN(v1::Job job, client.StoppedBy(deadline.token()).Cancel(batch.job_id));
    job.set_state(
        v1::JOB_STATE_CANCELLED);  // If it has just succeeded, its rows are still missing.
    MarkBatch(batch, job);
  }
  // The newest first, so that none starts on a device that an earlier cancel has freed.
  for (size_t run = table_.rows.size(); run-- > 0;) {
    const std::string id = Cell(table_.rows[run], "id");
    const std::string state = Cell(table_.rows[run], "state");
    const auto is = [&](v1::JobState one) { return state == StateName(one); };
    if (!is(v1::JOB_STATE_QUEUED) && !is(v1::JOB_STATE_RUNNING) && !is(v1::JOB_STATE_PAUSED))
      continue;
    const Deadline deadline(kTidyTimeout);
    const client::Client tidy = client.StoppedBy(deadline.token());
    const absl::StatusOr<v1::Job> job = tidy.Cancel(id);
    if (absl::IsNotFound(job.status())) continue;
    RETURN_IF_ERROR(job.status());
    // A row that this does not reach counts as missing.
    if (!IsAnotherRun(plan_.runs[run], *job)) Record(tidy, run, *job).IgnoreError();
  }
  return absl::OkStatus();
}

void SweepRunner::ShowProgress(double left, double at_start, double seconds) {
  const size_t total = plan_.runs.size();
  std::string text = absl::StrCat(FormatCount(total - open_.size() - pending_.size()), "/",
                                  FormatCount(total), " runs");
  if (unsuccessful_ > 0) absl::StrAppend(&text, ", ", FormatCount(unsuccessful_), " unsuccessful");
  if (!waiting_reason_.empty()) {
    absl::StrAppend(&text, "  ", waiting_reason_);
  } else if (left < at_start && seconds > 1) {
    absl::StrAppend(&text, "  ", FormatSeconds(seconds * left / (at_start - left)), " left");
  }
  console_.Progress(1 - left / static_cast<double>(total), text);
}

absl::Status SweepRunner::Run(const Session& session,
                              const std::vector<formats::Snapshot>& inputs) {
  constexpr absl::Duration kShortestPause = absl::Milliseconds(5);
  RETURN_IF_ERROR(RunBatches(session.client, inputs));
  RETURN_IF_ERROR(SubmitPending(session.client, inputs));
  const auto unsettled = [&] { return open_.size() + pending_.size(); };
  const auto over = [&] { return pending_.empty() && (open_.empty() || arguments_.no_wait); };
  const absl::Time start = absl::Now();
  const size_t at_start = unsettled();
  absl::Time next_save = start;
  size_t at_save = at_start;
  absl::Duration pause = kShortestPause;
  while (!over()) {
    const size_t open_before = open_.size();
    ASSIGN_OR_RETURN(const double partly, Poll(session.client, kPolledRuns));
    const size_t ended = open_before - open_.size();
    ShowProgress(static_cast<double>(unsettled()) - partly, static_cast<double>(at_start),
                 absl::ToDoubleSeconds(absl::Now() - start));

    // Often enough that `kill -9` loses little, and never for more than a tenth of the time.
    if (const absl::Time now = absl::Now(); now >= next_save && unsettled() < at_save &&
                                            !formats::OutputFile::IsStream(arguments_.output)) {
      RETURN_IF_ERROR(SaveTable());
      next_save = now + 10 * (absl::Now() - now);
      at_save = unsettled();
    }
    if (ended > 0 && !pending_.empty()) {
      RETURN_IF_ERROR(SubmitPending(session.client, inputs));
      pause = kShortestPause;  // The devices may have nothing else to do.
    }
    if (ended == kPolledRuns || over()) continue;
    RETURN_IF_ERROR(client::Sleep(pause, session.stop));
    pause = std::min(2 * pause, absl::Milliseconds(250));
  }
  return absl::OkStatus();
}

absl::Status SweepRunner::SaveTable() {
  if (arguments_.output.empty()) return absl::OkStatus();
  return formats::OutputFile::Replace(arguments_.output, table_.ToCsv());
}

}  // namespace orrery::cli
