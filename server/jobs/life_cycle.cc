#include "server/jobs/life_cycle.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace orrery::jobs {
namespace {

google::protobuf::Timestamp ToStamp(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(parts.tv_sec);
  stamp.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return stamp;
}

}  // namespace

bool IsFinal(v1::JobState state) { return std::ranges::count(kFinalStates, state) > 0; }

bool CanMove(v1::JobState from, v1::JobState to) {
  if (IsFinal(from)) return from == v1::JOB_STATE_SUCCEEDED && to == v1::JOB_STATE_QUEUED;
  if (to == v1::JOB_STATE_RUNNING) return from == v1::JOB_STATE_QUEUED;
  return to != from && to != v1::JOB_STATE_UNSPECIFIED;
}

std::string StateName(v1::JobState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
}

Record NewRecord(const std::string& user, const std::string& request_id, const v1::JobSpec& spec,
                 int64_t body_count, absl::Time now) {
  Record record;
  v1::Job& job = *record.mutable_job();
  *job.mutable_spec() = spec;
  job.set_user(user);
  job.set_request_id(request_id);
  job.set_body_count(body_count);
  job.set_state(v1::JOB_STATE_QUEUED);
  *job.mutable_create_time() = *record.mutable_state_time() = ToStamp(now);
  return record;
}

absl::Status Move(Record& record, v1::JobState to, const std::string& reason, absl::Time now) {
  v1::Job& job = *record.mutable_job();
  if (!CanMove(job.state(), to)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(), " cannot be ", StateName(to), ": its state is ", StateName(job.state())));
  }
  job.set_state(to);
  job.set_state_reason(reason);
  *record.mutable_state_time() = ToStamp(now);
  if (to == v1::JOB_STATE_RUNNING && !job.has_start_time()) {
    *job.mutable_start_time() = record.state_time();
  }
  job.clear_end_time();
  if (IsFinal(to)) {
    *job.mutable_end_time() = record.state_time();
    record.clear_input_bytes();
    job.mutable_progress()->clear_remaining_seconds();
  }
  if (to == v1::JOB_STATE_SUCCEEDED) job.mutable_progress()->set_fraction(1);
  return absl::OkStatus();
}

absl::StatusOr<protocol::Leg> Extend(Record& record, double end_time, int64_t frames) {
  constexpr double kMaxCount = 0x1p53;  // Whole numbers are exact up to here.
  v1::Job& job = *record.mutable_job();
  v1::JobSpec& spec = *job.mutable_spec();
  if (spec.task() != v1::TASK_SIMULATE) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", job.id(), " only evaluates forces, so it cannot be continued"));
  }
  if (job.state() != v1::JOB_STATE_SUCCEEDED) {
    return absl::FailedPreconditionError(
        absl::StrCat("only a job that succeeded can be continued, and the state of job ", job.id(),
                     " is ", StateName(job.state())));
  }
  if (spec.has_ensemble() || job.has_halt()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(), job.has_halt() ? " halted at a collision" : " is an ensemble",
        ", so it cannot be continued; submit its last frame as a new job"));
  }
  const double start_time = spec.physics().end_time();
  if (!(start_time > 0 ? end_time > start_time : end_time < start_time)) {
    return absl::InvalidArgumentError(absl::StrCat("end_time: ", end_time, " is not ",
                                                   start_time > 0 ? "later" : "earlier",
                                                   " than the job's end, ", start_time));
  }
  if (const double step = job.method().time_step();
      step > 0 && std::abs(end_time - start_time) / step > kMaxCount) {
    return absl::InvalidArgumentError(absl::StrCat(
        "end_time: ", end_time, " is more than 2^53 steps of ", job.method().time_step(), " away"));
  }
  if (frames < 1 || static_cast<double>(frames) > kMaxCount) {
    return absl::InvalidArgumentError(absl::StrCat("frames: ", frames, " is not from 1 to 2^53"));
  }
  protocol::Leg leg;
  leg.set_start_time(start_time);
  leg.set_first_step(job.progress().steps());
  leg.set_first_frame(job.frame_count() - 1);
  leg.set_frames(frames);
  *leg.mutable_earlier() = job.latest();
  spec.mutable_physics()->set_end_time(end_time);
  spec.mutable_output()->set_frames(leg.first_frame() + frames);
  job.mutable_progress()->clear_total_steps();
  job.mutable_progress()->clear_fraction();
  record.clear_failures();
  return leg;
}

bool AtWallLimit(const v1::Job& job) {
  const double limit = job.spec().scheduling().wall_limit_seconds();
  return limit > 0 && job.run_seconds() >= limit;
}

absl::Time ToTime(const google::protobuf::Timestamp& stamp) {
  return absl::FromUnixSeconds(stamp.seconds()) + absl::Nanoseconds(stamp.nanos());
}

}  // namespace orrery::jobs
