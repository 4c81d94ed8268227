#include "client/cli/clock.h"

#include <cmath>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/display.h"

namespace orrery::cli {
namespace {

// The end as it was given, which the start and the length of the run need not add up to exactly.
constexpr const char* kEndLabel = "orrery.t_end";

std::optional<double> TimeInLabel(const v1::JobSpec& spec, const char* label) {
  const auto found = spec.labels().find(label);
  double time = 0;
  const bool known =
      found != spec.labels().end() && absl::SimpleAtod(found->second, &time) && std::isfinite(time);
  return known ? std::optional(time) : std::nullopt;
}

class JobClock {
 public:
  explicit JobClock(const v1::JobSpec& spec)
      : start_(StartTime(spec)), end_(TimeInLabel(spec, kEndLabel)) {}

  double operator()(double elapsed) const {
    if (start_ == 0) return elapsed;
    return end_ && elapsed == *end_ - start_ ? *end_ : start_ + elapsed;
  }

  void Shift(v1::Event& event) const { event.set_time((*this)(event.time())); }

  void Shift(v1::Diagnostics& at) const {
    at.set_time((*this)(at.time()));
    if (at.has_handover_time()) at.set_handover_time((*this)(at.handover_time()));
  }

 private:
  double start_;
  std::optional<double> end_;
};

}  // namespace

double StartTime(const v1::JobSpec& spec) { return TimeInLabel(spec, kStartLabel).value_or(0); }

absl::Status StartClock(v1::JobSpec& spec) {
  const double start = StartTime(spec);
  const double end = spec.physics().end_time();
  if (end == start) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--t-end: must not be ", FormatExact(start), ", where the job starts",
        start == 0 ? "" : "; give the time to go on to, or count from 0 with --t-start 0"));
  }
  if (start == 0) return absl::OkStatus();
  (*spec.mutable_labels())[kEndLabel] = FormatExact(end);
  spec.mutable_physics()->set_end_time(end - start);
  return absl::OkStatus();
}

double ClockTime(const v1::JobSpec& spec, double elapsed) { return JobClock(spec)(elapsed); }

v1::Job OnClock(v1::Job job) {
  if (StartTime(job.spec()) == 0) return job;
  const JobClock clock(job.spec());
  v1::Physics& physics = *job.mutable_spec()->mutable_physics();
  physics.set_end_time(clock(physics.end_time()));
  job.mutable_progress()->set_time(clock(job.progress().time()));
  if (job.has_initial()) clock.Shift(*job.mutable_initial());
  if (job.has_latest()) clock.Shift(*job.mutable_latest());
  if (job.has_halt()) clock.Shift(*job.mutable_halt());
  return job;
}

void PutOnClock(const v1::JobSpec& spec, client::Frame& frame) {
  const JobClock clock(spec);
  clock.Shift(frame.diagnostics);
  for (v1::Event& event : frame.events) clock.Shift(event);
  for (double& time : frame.outcomes.time) time = clock(time);
  for (double& time : frame.outcomes.handover_time) time = clock(time);
}

}  // namespace orrery::cli
