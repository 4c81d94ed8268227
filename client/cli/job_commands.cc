// The commands that look at or steer jobs and groups that exist.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_reporter.h"
#include "client/cli/job_text.h"
#include "client/cli/json.h"
#include "client/cli/names.h"
#include "client/cli/parameters.h"
#include "client/cli/session.h"
#include "client/cli/values.h"

namespace orrery::cli {
namespace {

absl::StatusOr<Session> OpenForJobOrGroup(const Arguments& arguments, Console& console) {
  if (arguments.id.empty() && arguments.group.empty()) {
    return absl::InvalidArgumentError("give a job's id, or --group NAME; `orrery list` shows both");
  }
  return Session::Open(arguments, console);
}

absl::Status PrintState(const absl::StatusOr<v1::Job>& job, const Arguments& arguments,
                        Console& console) {
  RETURN_IF_ERROR(job.status());
  console.Result(arguments.json
                     ? JobJson(*job)
                     : absl::StrCat(Printable(job->id()), "  ", StateName(job->state()), "\n"));
  return absl::OkStatus();
}

int64_t CountJobs(const v1::Group& group) {
  int64_t jobs = 0;
  for (const auto& [state, count] : CountsByState(group)) jobs += count;
  return jobs;
}

absl::Status PrintGroup(const absl::StatusOr<v1::Group>& group, const Arguments& arguments,
                        Console& console) {
  RETURN_IF_ERROR(group.status());
  console.Result(arguments.json
                     ? GroupJson(*group)
                     : absl::StrCat(Printable(group->name()), ": ", DescribeGroup(*group), "\n"));
  return absl::OkStatus();
}

absl::Status WaitForGroup(const client::Client& client, const Arguments& arguments,
                          Console& console) {
  const auto show = [&](const v1::Group& group) {
    const double open = group.queued() + group.running() + group.paused();
    console.Progress(1 - open / std::max<int64_t>(CountJobs(group), 1), DescribeGroup(group));
  };
  const absl::StatusOr<v1::Group> group =
      client.WaitForGroup(arguments.group, arguments.user, show);
  console.EndProgress();
  RETURN_IF_ERROR(PrintGroup(group, arguments, console));
  if (group->succeeded() == CountJobs(*group)) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("not every job succeeded; see `orrery list --group ",
                                         ShellWord(arguments.group), "`"));
}

absl::Status WaitForJob(const client::Client& client, const Arguments& arguments,
                        Console& console) {
  JobReporter reporter(console);
  ASSIGN_OR_RETURN(const v1::Job job, client.Wait(arguments.id, reporter.AsCallback()));
  console.Result(arguments.json ? JobJson(job) : reporter.Summary(job));
  return Outcome(job);
}

Row ListRow(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  std::string note = job.has_failure() ? job.failure().message() : job.state_reason();
  if (job.state() == v1::JOB_STATE_RUNNING && job.progress().has_remaining_seconds()) {
    note = FormatSeconds(job.progress().remaining_seconds()) + " left";
  }
  return {job.id(),
          StateName(job.state()),
          FormatCount(job.body_count()),
          absl::StrFormat("%d%%", static_cast<int>(100 * job.progress().fraction())),
          absl::FormatTime("%b %d %H:%M", ToTime(job.create_time()), absl::LocalTimeZone()),
          Shorten(job.user(), 24),
          spec.group(),
          Shorten(spec.name(), 40),
          Shorten(note, 80)};
}

// Leaves out the columns that are empty below their heading.
std::string FormatJobs(const std::vector<v1::Job>& jobs) {
  std::vector<Row> rows = {
      {"ID", "STATE", "BODIES", "DONE", "SUBMITTED", "USER", "GROUP", "NAME", "NOTE"}};
  for (const v1::Job& job : jobs) rows.push_back(ListRow(job));
  for (size_t column = rows[0].size(); column-- > 0;) {
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](const Row& row) { return !row[column].empty(); }))
      continue;
    for (Row& row : rows) row.erase(row.begin() + column);
  }
  return FormatTable(rows);
}

absl::StatusOr<std::vector<std::string>> FindGroupToDelete(const client::Client& client,
                                                           const Arguments& arguments) {
  v1::ListJobsRequest request;
  request.set_group(arguments.group);
  request.set_user(arguments.user);
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, client.List(request));
  // An administrator's list also has other users' groups of that name. GetGroup never does, so
  // once it has found the group, a list with one user in it has the right one.
  RETURN_IF_ERROR(client.GetGroup(arguments.group, arguments.user).status());
  std::vector<std::string> ids;
  for (const v1::Job& job : jobs) {
    if (job.user() != jobs[0].user()) {
      return absl::InvalidArgumentError(
          "several users have a group of that name; choose one with --user");
    }
    if (!arguments.force && !client::IsFinished(job)) {
      return absl::FailedPreconditionError(
          "the group has unfinished jobs; cancel it first, or pass --force");
    }
    ids.push_back(job.id());
  }
  return ids;
}

}  // namespace

absl::Status Get(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, OpenForJobOrGroup(arguments, console));
  if (arguments.id.empty())
    return PrintGroup(session.client.GetGroup(arguments.group, arguments.user), arguments, console);
  ASSIGN_OR_RETURN(const v1::Job job, session.client.Get(arguments.id));
  console.Result(arguments.json ? JobJson(job) : DescribeJob(job));
  return absl::OkStatus();
}

absl::Status List(const Arguments& arguments, Console& console) {
  v1::ListJobsRequest request;
  request.set_group(arguments.group);
  request.set_user(arguments.user);
  for (const std::string& name : arguments.states) {
    const absl::StatusOr<v1::JobState> state = ParseName<v1::JobState>(name);
    RETURN_IF_ERROR(ForFlag("state", state.status()));
    request.add_states(*state);
  }
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  // One more than asked for shows whether the list is cut.
  const int64_t limit = std::min<int64_t>(arguments.limit, INT32_MAX);
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs,
                   session.client.List(request, limit > 0 ? limit + 1 : 0));
  const bool cut = limit > 0 && std::ssize(jobs) > limit;
  if (cut) jobs.resize(limit);
  if (arguments.json) {
    console.Result(JobsJson(jobs));
  } else if (jobs.empty()) {
    console.Note("no jobs");
  } else {
    console.Result(FormatJobs(jobs));
  }
  if (cut) console.Note(absl::StrCat("these are the newest ", limit, "; --limit 0 lists all"));
  return absl::OkStatus();
}

absl::Status Wait(const Arguments& arguments, Console& console) {
  absl::Duration timeout = absl::InfiniteDuration();
  if (!arguments.timeout.empty()) {
    const absl::StatusOr<double> seconds = ParseSeconds(arguments.timeout);
    RETURN_IF_ERROR(ForFlag("timeout", seconds.status()));
    timeout = absl::Seconds(*seconds);
  }
  ASSIGN_OR_RETURN(const Session session, OpenForJobOrGroup(arguments, console));
  const Deadline deadline(timeout, session.stop);
  const client::Client client = session.client.StoppedBy(deadline.token());
  absl::Status status = arguments.id.empty() ? WaitForGroup(client, arguments, console)
                                             : WaitForJob(client, arguments, console);
  if (!absl::IsCancelled(status)) return status;
  if (Interrupted()) return absl::CancelledError("detached; the work goes on");
  return absl::DeadlineExceededError(
      absl::StrCat("not finished after ", absl::FormatDuration(timeout), "; the work goes on"));
}

absl::Status Cancel(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, OpenForJobOrGroup(arguments, console));
  if (arguments.id.empty())
    return PrintGroup(session.client.CancelGroup(arguments.group, arguments.user), arguments,
                      console);
  return PrintState(session.client.Cancel(arguments.id), arguments, console);
}

absl::Status Pause(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  return PrintState(session.client.Pause(arguments.id), arguments, console);
}

absl::Status Resume(const Arguments& arguments, Console& console) {
  v1::JobSpec limits;
  RETURN_IF_ERROR(ApplySettings(arguments.settings, limits));
  v1::ResumeJobRequest request;
  request.set_id(arguments.id);
  if (limits.has_scheduling())
    request.set_wall_limit_seconds(limits.scheduling().wall_limit_seconds());
  if (limits.has_output()) request.set_output_limit_bytes(limits.output().limit_bytes());
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  return PrintState(session.client.Resume(request), arguments, console);
}

absl::Status Continue(const Arguments& arguments, Console& console) {
  v1::JobSpec more;
  RETURN_IF_ERROR(ApplySettings(arguments.settings, more));
  if (!more.has_physics())
    return absl::InvalidArgumentError("--t-end is required: the new end time");
  v1::ContinueJobRequest request;
  request.set_id(arguments.id);
  request.set_frames(more.output().frames());
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  ASSIGN_OR_RETURN(const v1::Job job, session.client.Get(arguments.id));
  request.set_end_time(more.physics().end_time() - StartTime(job.spec()));
  return PrintState(session.client.Continue(request), arguments, console);
}

absl::Status Delete(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, OpenForJobOrGroup(arguments, console));
  std::vector<std::string> ids = {arguments.id};
  if (arguments.id.empty()) {
    ASSIGN_OR_RETURN(ids, FindGroupToDelete(session.client, arguments));
  }
  for (const std::string& id : ids) {
    RETURN_IF_ERROR(session.client.Delete(id, arguments.force));
    if (!arguments.json) console.Result(Printable(id) + "  DELETED\n");
  }
  if (arguments.json) console.Result(DeletedJson(ids));
  return absl::OkStatus();
}

}  // namespace orrery::cli
