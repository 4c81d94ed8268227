#include "client/cli/job_reporter.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cli/job_text.h"
#include "client/cpp/client.h"

namespace orrery::cli {

void JobReporter::NoteOnce(const std::string& lines) {
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    if (said_.emplace(line).second) console_.Note(std::string(line));
  }
}

void JobReporter::Update(const v1::Job& job) {
  NoteOnce(DescribeRequest(job));
  // Shares drift, and reasons count places in the queue: neither deserves a line each time.
  const std::string devices = absl::StrJoin(
      job.placements(), ",", [](std::string* text, const auto& on) { *text += on.device_id(); });
  if (std::exchange(devices_, devices) != devices) NoteOnce(DescribeDeviceFact(job));
  const bool paused = job.state() == v1::JOB_STATE_PAUSED;
  if (!job.state_reason().empty() && !client::IsAtLimit(job) &&
      (paused || absl::Now() - reason_said_at_ > absl::Seconds(30))) {
    reason_said_at_ = absl::Now();
    NoteOnce(Fact(paused ? "Paused" : "Waiting", job.state_reason()));
  }
  NoteOnce(DescribeMethod(job));
  if (std::exchange(retries_, job.retries()) < job.retries() && !client::IsFinished(job)) {
    console_.Warn("a worker failed; the job goes on from its last checkpoint");
  }
  for (const std::string& warning : job.warnings()) {
    if (said_.insert(warning).second) console_.Warn(warning);
  }
  if (client::IsFinished(job) || client::IsAtLimit(job)) {
    console_.EndProgress();
  } else {
    console_.Progress(job.progress().fraction(), job.state() == v1::JOB_STATE_RUNNING
                                                     ? DescribeProgress(job)
                                                     : DescribeState(job));
  }
}

std::function<absl::Status(const v1::Job&)> JobReporter::AsCallback() {
  return [this](const v1::Job& job) {
    Update(job);
    return absl::OkStatus();
  };
}

std::string JobReporter::Summary(const v1::Job& job) const {
  if (console_.notes_beside_results()) {
    return absl::StrCat(job.placements_size() > 1 ? DescribeDeviceFact(job) : "",
                        DescribeResult(job));
  }
  return absl::StrCat(DescribeRequest(job), DescribeDeviceFact(job), DescribeMethod(job),
                      DescribeResult(job));
}

}  // namespace orrery::cli
