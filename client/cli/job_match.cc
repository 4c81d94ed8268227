#include "client/cli/job_match.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/job_text.h"
#include "client/cli/names.h"

namespace orrery::cli {
namespace {

template <typename Enum>
std::string NameOr(Enum value, Enum usual) {
  return Name(value == 0 ? usual : value);
}

// With the API's defaults filled in, as the server has done in a job's spec.
std::vector<std::pair<const char*, std::string>> Describe(const v1::JobSpec& spec) {
  const v1::Physics& physics = spec.physics();
  return {
      {"task", NameOr(spec.task(), v1::TASK_SIMULATE)},
      {"source", spec.has_model() ? "--model " + Name(spec.model().kind()) : "a file"},
      {"--n", absl::StrCat(spec.model().body_count())},
      {"--seed", absl::StrCat(spec.model().seed())},
      {"--dt", physics.has_time_step() ? FormatExact(physics.time_step()) : "chosen"},
      {"--softening", FormatExact(physics.softening())},
      {"--type-softening", DescribeTypeSoftenings(physics)},
      {"--softening-kernel", NameOr(physics.softening_kernel(), v1::SOFTENING_KERNEL_PLUMMER)},
      {"--time-steps", NameOr(physics.time_steps(), v1::TIME_STEPS_SHARED)},
      {"--step-accuracy",
       FormatExact(physics.has_step_accuracy() ? physics.step_accuracy() : 0.01)},
      {"--accuracy", physics.has_accuracy() ? FormatExact(physics.accuracy()) : "unset"},
      {"--G",
       FormatExact(physics.has_gravitational_constant() ? physics.gravitational_constant() : 1)},
      {"--integrator", NameOr(physics.integrator(), v1::INTEGRATOR_LEAPFROG)},
      {"--force", NameOr(physics.force_method(), v1::FORCE_METHOD_AUTO)},
      {"--precision", NameOr(physics.precision(), v1::PRECISION_MIXED)},
      {"--t-end", FormatExact(physics.end_time())},
      {"--frames", absl::StrCat(std::max<int64_t>(spec.output().frames(), 1))},
  };
}

// A job that was continued has the end that was first asked for among its earlier frames.
absl::StatusOr<bool> WentOnFrom(const client::Client& client, const v1::JobSpec& asked,
                                const v1::Job& job) {
  const int64_t last = std::max<int64_t>(asked.output().frames(), 1);
  if (job.spec().output().frames() <= last || job.frame_count() <= last) return false;
  v1::StreamFramesRequest request;
  request.set_id(job.id());
  request.set_first_frame(last);
  request.set_max_frames(1);
  request.set_diagnostics_only(true);
  bool found = false;
  RETURN_IF_ERROR(client.StreamFrames(request, [&](const client::Frame& frame) {
    found = frame.diagnostics.time() == asked.physics().end_time();
    return absl::OkStatus();
  }));
  return found;
}

}  // namespace

std::string SpecDifference(const v1::JobSpec& asked, const v1::Job& job) {
  const auto wanted = Describe(asked);
  const auto found = Describe(job.spec());
  const auto [ours, theirs] = std::ranges::mismatch(wanted, found);
  if (ours == wanted.end()) return "";
  return absl::StrCat(ours->first, " is ", theirs->second, ", not ", ours->second);
}

absl::StatusOr<std::string> SubmissionDifference(const client::Client& client,
                                                 const v1::JobSpec& asked,
                                                 const formats::Snapshot& bodies,
                                                 const v1::Job& job) {
  v1::JobSpec expected = asked;
  ASSIGN_OR_RETURN(const bool continued, WentOnFrom(client, asked, job));
  if (continued) {
    expected.mutable_physics()->set_end_time(job.spec().physics().end_time());
    expected.mutable_output()->set_frames(job.spec().output().frames());
  }
  std::string difference = SpecDifference(expected, job);
  if (!difference.empty() || asked.has_model()) return difference;
  if (job.body_count() != bodies.size()) {
    return absl::StrCat("body count is ", FormatCount(job.body_count()), ", not ",
                        FormatCount(bodies.size()));
  }
  if (job.frame_count() == 0) return "";
  ASSIGN_OR_RETURN(client::Frame first, client.GetFrame(job.id(), 0));
  first.bodies.acceleration.clear();
  first.bodies.potential.clear();
  return first.bodies == bodies ? "" : "bodies are not those of this file";
}

}  // namespace orrery::cli
