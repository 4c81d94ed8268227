// The calls of SweepRunner that do many runs as one ensemble.
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/display.h"
#include "client/cli/job_text.h"
#include "client/cli/sweep_runner.h"
#include "client/formats/output_file.h"

namespace orrery::cli {

void SweepRunner::MarkBatch(const SweepBatch& batch, const v1::Job& job) {
  // A row that says SUCCEEDED is never done again, so only CollectBatch() writes that.
  const SweepRow cells = {
      {"id", job.id()},
      {"state",
       StateName(job.state() == v1::JOB_STATE_SUCCEEDED ? v1::JOB_STATE_RUNNING : job.state())},
      {"message", job.state_reason()}};
  for (const size_t run : batch.runs) Overwrite(cells, table_.rows[run]);
}

absl::Status SweepRunner::CollectBatch(const client::Client& client, const SweepBatch& batch,
                                       const v1::Job& job,
                                       const std::vector<formats::Snapshot>& inputs) {
  if (job.state() == v1::JOB_STATE_CANCELLED) {
    MarkBatch(batch, job);
    return absl::OkStatus();
  }
  client::Frame last;
  if (job.state() == v1::JOB_STATE_SUCCEEDED) {
    ASSIGN_OR_RETURN(last, client.GetFrame(job.id()));
    last.bodies.system = {};
  } else {  // Alone, the runs show which of them is at fault.
    RETURN_IF_ERROR(client.Delete(job.id(), /*force=*/true));
  }
  const SweepRow common = {
      {"id", job.id()},
      {"state", StateName(job.state())},
      {"wall_seconds", FormatExact(job.run_seconds() / static_cast<double>(batch.runs.size()))},
      {"device", DescribeDevices(job)}};
  int64_t first = 0;
  for (size_t system = 0; system < batch.runs.size(); ++system) {
    const size_t run = batch.runs[system];
    const formats::Snapshot& start = inputs[plan_.runs[run].input];
    SweepRow& row = table_.rows[run] = {{"run", plan_.runs[run].key}};
    std::optional<SweepRow> cells;
    formats::Snapshot end;
    if (std::cmp_less(system, last.outcomes.size())) {
      std::vector<int64_t> places(start.size());
      std::iota(places.begin(), places.end(), std::exchange(first, first + start.size()));
      end = formats::Select(last.bodies, places);
      cells = SystemCells(job.spec().physics(), start, end, last.outcomes, system);
      const double time = ClockTime(plan_.runs[run].spec, last.outcomes.time[system]);
      if (cells) (*cells)["time"] = FormatExact(time);
    }
    if (cells && !arguments_.save_dir.empty()) {
      end.id = start.id;
      end.type = start.type;
      RETURN_IF_ERROR(SaveResult(run, job, std::move(end)));
    }
    if (cells) {
      Overwrite(*cells, row);
      Overwrite(common, row);
      reused_ += batch.reused;
    } else {
      pending_.push_back(run);
    }
    Overwrite(plan_.runs[run].cells, row);
  }
  return absl::OkStatus();
}

absl::Status SweepRunner::RunBatches(const client::Client& client,
                                     const std::vector<formats::Snapshot>& inputs) {
  batches_ = FindBatches(plan_, pending_, inputs);
  for (SweepBatch& batch : batches_) {
    const absl::StatusOr<v1::Job> job =
        SubmitRun(client, batch.whole, BatchBodies(plan_, batch, inputs));
    if (absl::IsInvalidArgument(job.status()) || absl::IsResourceExhausted(job.status())) continue;
    RETURN_IF_ERROR(job.status());
    batch.job_id = job->id();
    batch.reused = job->state() == v1::JOB_STATE_SUCCEEDED;
    MarkBatch(batch, *job);
  }
  pending_.remove_if([&](size_t run) { return table_.rows[run].contains("id"); });
  for (SweepBatch& batch : batches_) {
    if (batch.job_id.empty() || (arguments_.no_wait && !batch.reused)) continue;
    const auto show = [&](const v1::Job& job) {
      console_.Progress(job.progress().fraction(),
                        absl::StrCat(job.spec().name(), " as one ensemble  ", job.state_reason()));
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const v1::Job job, client.Wait(batch.job_id, show));
    RETURN_IF_ERROR(CollectBatch(client, batch, job, inputs));
    batch.job_id.clear();
    if (!formats::OutputFile::IsStream(arguments_.output) && !pending_.empty()) {
      RETURN_IF_ERROR(SaveTable());
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery::cli
