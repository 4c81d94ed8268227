#include "client/cli/job_match.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/job_text.h"
#include "client/cli/names.h"
#include "client/cli/potentials.h"
#include "proto/defaults.h"

namespace orrery::cli {
namespace {

// With the API's defaults filled in, as the server has done in a job's spec.
std::vector<std::pair<const char*, std::string>> Describe(v1::JobSpec spec) {
  FillDefaults(spec);
  const v1::Model& model = spec.model();
  const v1::Physics& physics = spec.physics();
  const auto given = [](bool has, double value) { return has ? FormatExact(value) : "unset"; };
  const auto named = [](const std::string& name) { return name.empty() ? "unset" : name; };
  const auto flag = [](bool on) { return on ? "on" : "off"; };
  return {
      {"task", Name(spec.task())},
      {"source", spec.has_model()      ? "--model " + Dashed(Name(model.kind()))
                 : spec.has_ensemble() ? "an ensemble"
                                       : "a file"},
      {"--n", absl::StrCat(model.body_count())},
      {"--seed", absl::StrCat(model.seed())},
      {"--mass-function", named(Name(model.mass_function()))},
      {"--king-w0", given(model.has_king_w0(), model.king_w0())},
      {"--virial-ratio", given(model.has_virial_ratio(), model.virial_ratio())},
      {"--mass-ratio", given(model.has_mass_ratio(), model.mass_ratio())},
      {"--pericentre", given(model.has_pericentre(), model.pericentre())},
      {"--separation", given(model.has_separation(), model.separation())},
      {"--inclination", given(model.has_inclination(), model.inclination())},
      {"--model-mass", given(model.has_mass(), model.mass())},
      {"--model-length", given(model.has_length(), model.length())},
      // These two set the defaults of others, so they come first.
      {"--integrator", Name(physics.integrator())},
      {"--units", named(UnitsName(physics.units()))},
      {"--dt", physics.has_time_step() ? FormatExact(physics.time_step()) : "chosen"},
      {"--softening", FormatExact(physics.softening())},
      {"--type-softening", DescribeTypeSoftenings(physics)},
      {"--softening-kernel", Name(physics.softening_kernel())},
      {"--time-steps", Name(physics.time_steps())},
      {"--step-accuracy", given(physics.has_step_accuracy(), physics.step_accuracy())},
      {"--accuracy", given(physics.has_accuracy(), physics.accuracy())},
      {"--G", FormatExact(physics.gravitational_constant())},
      {"--force", Name(physics.force_method())},
      {"--precision", Name(physics.precision())},
      {"--potential", DescribePotentials(physics)},
      {"--post-newtonian", flag(physics.post_newtonian())},
      {"--speed-of-light", given(physics.has_speed_of_light(), physics.speed_of_light())},
      {"--collisions", named(Name(physics.collisions()))},
      {"--encounter-distance", FormatExact(physics.encounter_distance())},
      {"--escape-distance", FormatExact(physics.escape_distance())},
      {"--structure", flag(spec.output().structure())},
      {"--megno", flag(spec.ensemble().megno())},
      {"--max-steps", absl::StrCat(spec.ensemble().max_steps())},
      {"--t-end", FormatExact(physics.end_time())},
      {"--frames", absl::StrCat(spec.output().frames())},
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
  if (bodies.absorbed.empty()) first.bodies.absorbed.clear();
  bool same = true;
  formats::ForEachMember(
      [&](auto array, int) { same = same && first.bodies.*array == bodies.*array; });
  return same ? "" : "bodies are not those of this file";
}

}  // namespace orrery::cli
