#include "server/jobs/admission.h"

#include "absl/strings/str_cat.h"
#include "base/format_bytes.h"
#include "base/status_macros.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"

namespace orrery::jobs {
namespace {

constexpr char kMakeRoom[] = "Delete old jobs, or ask the operator for room";

absl::Status CheckOutput(const v1::Job& job, int64_t max_bytes) {
  const int64_t own = job.spec().output().limit_bytes();
  if (own > max_bytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "output.limit_bytes: ", own, " is more than the server's limit of ", max_bytes));
  }
  // A job with a limit of its own has asked to be paused there.
  if (own == 0 && WholeOutputBytes(job) > static_cast<double>(max_bytes)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "output.frames: ", job.spec().output().frames(), " frames and the initial one, of ",
        job.body_count(), " bodies, take up to ", FormatBytes(WholeOutputBytes(job)),
        ", and a job's output is limited to ", FormatBytes(max_bytes), ". Ask for fewer --frames"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDisk(int64_t bytes, int64_t free_bytes, const Options& options) {
  if (bytes <= free_bytes - options.min_free_disk_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the job needs up to ", FormatBytes(bytes), " of disk, but the server has ",
      FormatBytes(free_bytes), " free and keeps ", FormatBytes(options.min_free_disk_bytes),
      " of that (--min-free-disk-bytes). ", kMakeRoom));
}

absl::Status Admit(const Record& record, const Record* before, int64_t stored_bytes,
                   const Room& room, const Options& options) {
  RETURN_IF_ERROR(CheckOutput(record.job(), options.max_output_bytes));
  const int64_t growth = ChargedBytes(record) - (before != nullptr ? ChargedBytes(*before) : 0);
  if (growth > 0) {
    RETURN_IF_ERROR(CheckDisk(ChargedBytes(record) - stored_bytes, room.free_disk_bytes, options));
    if (room.disk_full) {
      return absl::ResourceExhaustedError(absl::StrCat("the server's disk is full. ", kMakeRoom));
    }
  }

  int64_t unfinished = 0;
  int64_t bytes = 0;
  for (const auto& [state, tally] : room.usage) {
    if (!IsFinal(state)) unfinished += tally.jobs;
    bytes += tally.bytes;
  }
  const Quota& quota = room.quota;
  const bool joins_queue = before == nullptr || IsFinal(before->job().state());
  if (joins_queue && quota.max_queued_jobs > 0 && unfinished >= quota.max_queued_jobs) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you have ", unfinished, " unfinished jobs, and your quota of queued jobs is ",
                     quota.max_queued_jobs, ". Wait for some to end, or cancel some"));
  }
  if (growth > 0 && quota.max_stored_bytes > 0 && growth > quota.max_stored_bytes - bytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the job needs up to ", FormatBytes(growth), ", and your jobs take ", FormatBytes(bytes),
        " of your storage quota of ", FormatBytes(quota.max_stored_bytes), ". ", kMakeRoom));
  }
  return absl::OkStatus();
}

}  // namespace orrery::jobs
