#include "client/cli/job_text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/clock.h"
#include "client/cli/names.h"
#include "client/cli/potentials.h"
#include "client/cli/tables.h"
#include "proto/defaults.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

bool IsForces(const v1::Job& job) { return job.spec().task() == v1::TASK_FORCES; }

std::string DescribeSoftening(const v1::Job& job) {
  const v1::Physics& physics = job.spec().physics();
  const double least = job.method().least_softening();
  const double most = std::max(physics.softening(), job.method().most_softening());
  if (most == 0) return "none";
  std::string lengths = absl::StrCat(most);
  if (!physics.type_softenings().empty()) {
    lengths =
        absl::StrCat("by type, ", DescribeTypeSoftenings(physics),
                     physics.softening() > 0 ? absl::StrCat(", else ", physics.softening()) : "");
  } else if (physics.softening() == 0 && least < most) {
    lengths = absl::StrCat("by body, ", least, " to ", most);
  }
  const bool spline = physics.softening_kernel() == v1::SOFTENING_KERNEL_SPLINE;
  return absl::StrCat(lengths, spline ? " (spline)" : " (Plummer)");
}

std::string DescribeSolver(const v1::Job& job) {
  const v1::TreeMethod& tree = job.method().tree();
  std::string text = "direct sum";
  if (job.method().has_tree()) {
    const bool widened = tree.precision() != job.spec().physics().precision();
    text = absl::StrCat("tree, to an accuracy of ", tree.accuracy(), ", at order ", tree.order(),
                        widened ? " in float64" : "");
  }
  const bool chosen = job.spec().physics().force_method() == v1::FORCE_METHOD_AUTO &&
                      !IsAdaptive(job.spec().physics());
  return absl::StrCat(text, chosen ? " (chosen; --force sets it)" : "");
}

std::string DescribeExtras(const v1::JobSpec& spec) {
  const v1::Physics& physics = spec.physics();
  std::string text;
  if (physics.units()) text += Fact("Units", UnitsName(physics.units()));
  if (!physics.external_potentials().empty()) text += Fact("External", DescribePotentials(physics));
  std::vector<std::string> watched;
  if (physics.collisions())
    watched.push_back(absl::StrCat("collisions (", Name(physics.collisions()), ")"));
  if (physics.encounter_distance() > 0) {
    watched.push_back(absl::StrCat("encounters within ", physics.encounter_distance()));
  }
  if (physics.escape_distance() > 0) {
    watched.push_back(absl::StrCat("escapes beyond ", physics.escape_distance()));
  }
  if (spec.ensemble().megno()) watched.emplace_back("MEGNO");
  return watched.empty() ? text : text + Fact("Tracks", absl::StrJoin(watched, ", "));
}

std::string DescribeEnsembleResult(const v1::Job& job) {
  if (job.frame_count() < 2) return "";
  const v1::EnsembleSummary& summary = job.latest().ensemble();
  std::string text = Fact("Ran", absl::StrCat(Counted(summary.systems(), "system", "systems"),
                                              " in ", FormatSeconds(job.run_seconds())));
  text += Fact("Outcomes", DescribeOutcomes(summary));
  if (summary.handovers() > 0) {
    text += Fact("Handover",
                 absl::StrCat("wh handed ", Counted(summary.handovers(), "system", "systems"),
                              " over to radau"));
  }
  return text + Fact("Energy", absl::StrFormat("largest relative error %.2e", job.energy_error()));
}

// What happened on the way, and the shape at the end.
std::string DescribeHistory(const v1::Job& job) {
  const v1::Diagnostics& at = job.latest();
  std::string text;
  if (at.external_energy() != 0 || at.merger_energy() != 0) {
    text += Fact("Of which", absl::StrFormat("%.9g in external potentials, %.9g taken by mergers",
                                             at.external_energy(), at.merger_energy()));
  }
  if (at.has_handover_time()) {
    text += Fact("Handover", absl::StrCat("from wh to radau at t = ", at.handover_time()));
  }
  if (LogsEvents(job.spec()) && job.frame_count() > 1) {
    const int64_t dropped = at.events_dropped();
    text +=
        Fact("Events", absl::StrCat(FormatCount(at.event_count()),
                                    dropped > 0 ? absl::StrCat(", of which ", FormatCount(dropped),
                                                               " were not kept")
                                                : ""));
  }
  if (job.has_halt()) text += Fact("Halted", DescribeEvent(job.halt()));
  if (const v1::Structure& shape = at.structure(); at.has_structure()) {
    text +=
        Fact("Structure",
             absl::StrFormat("half-mass radius %.4g -> %.4g, virial ratio %.4g, bound mass %.6g",
                             HalfMassRadius(job.initial().structure()), HalfMassRadius(shape),
                             shape.virial_ratio(), shape.bound_mass()));
  }
  return text;
}

std::string FormatTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S %Z", ToTime(time), absl::LocalTimeZone());
}

}  // namespace

double HalfMassRadius(const v1::Structure& structure) {
  const auto& fractions = structure.mass_fractions();
  const auto half = static_cast<int>(std::ranges::find(fractions, 0.5) - fractions.begin());
  return half < structure.lagrangian_radii_size() ? structure.lagrangian_radii(half) : NAN;
}

bool LogsEvents(const v1::JobSpec& spec) {
  const v1::Physics& physics = spec.physics();
  return !spec.has_ensemble() && (physics.collisions() || physics.encounter_distance() > 0 ||
                                  physics.escape_distance() > 0);
}

absl::Time ToTime(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

std::array<std::pair<v1::JobState, int64_t>, 6> CountsByState(const v1::Group& group) {
  return {{{v1::JOB_STATE_QUEUED, group.queued()},
           {v1::JOB_STATE_RUNNING, group.running()},
           {v1::JOB_STATE_PAUSED, group.paused()},
           {v1::JOB_STATE_SUCCEEDED, group.succeeded()},
           {v1::JOB_STATE_FAILED, group.failed()},
           {v1::JOB_STATE_CANCELLED, group.cancelled()}}};
}

std::string StateName(v1::JobState state) { return absl::AsciiStrToUpper(Name(state)); }

std::string Fact(const std::string& label, const std::string& text) {
  return absl::StrFormat("%-9s %s\n", label, Printable(text));
}

std::string DescribeTypeSoftenings(const v1::Physics& physics) {
  if (physics.type_softenings().empty()) return "unset";
  return absl::StrJoin(physics.type_softenings(), ",", [](std::string* text, const auto& entry) {
    absl::StrAppend(text, entry.type(), "=", FormatExact(entry.softening()));
  });
}

std::string DescribeDevices(const v1::Job& job) {
  return absl::StrJoin(job.placements(), ", ", [&](std::string* text, const v1::Placement& on) {
    absl::StrAppend(text, on.device_name(), " (", absl::AsciiStrToUpper(Name(on.device_kind())),
                    ")");
    if (job.placements_size() > 1) absl::StrAppendFormat(text, " %.0f%%", 100 * on.share());
  });
}

std::string DescribeOutcomes(const v1::EnsembleSummary& summary) {
  std::string text = FormatCount(summary.survived()) + " survived";
  const auto add = [&](int64_t count, const char* one, const char* many) {
    if (count > 0) absl::StrAppend(&text, ", ", Counted(count, one, many));
  };
  add(summary.collisions(), "collision", "collisions");
  add(summary.encounters(), "encounter", "encounters");
  add(summary.escapes(), "escape", "escapes");
  add(summary.step_limits(), "at the step limit", "at the step limit");
  add(summary.stalls(), "stalled", "stalled");
  return text;
}

std::string DescribeGroup(const v1::Group& group) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : CountsByState(group)) {
    if (count > 0) parts.push_back(absl::StrCat(FormatCount(count), " ", Name(state)));
  }
  return parts.empty() ? "no jobs" : absl::StrJoin(parts, ", ");
}

std::string DescribeRequest(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  std::string bodies = FormatCount(job.body_count());
  if (spec.has_model())
    absl::StrAppend(&bodies, " (", Dashed(Name(spec.model().kind())), ", seed ",
                    spec.model().seed(), ")");
  if (spec.has_ensemble()) bodies += " (an ensemble)";
  const v1::Physics& physics = spec.physics();
  return absl::StrCat(
      Fact("Job", spec.name().empty() ? job.id() : absl::StrCat(job.id(), " (", spec.name(), ")")),
      Fact("Bodies", bodies),
      Fact("Physics",
           absl::StrCat(IsForces(job) ? "forces"
                                      : absl::StrCat(Name(physics.integrator()), " to t = ",
                                                     ClockTime(spec, physics.end_time())),
                        ", ", Name(physics.precision()),
                        " precision, G = ", physics.gravitational_constant(),
                        physics.post_newtonian()
                            ? absl::StrCat(", post-Newtonian with c = ", physics.speed_of_light())
                            : "")),
      DescribeExtras(spec));
}

std::string DescribeMethod(const v1::Job& job) {
  const v1::Method& method = job.method();
  if (!job.has_method()) {  // The bodies may turn out to have their own.
    const std::string softening = DescribeSoftening(job);
    return softening == "none" ? "" : Fact("Softening", softening);
  }
  std::string text =
      Fact("Forces", DescribeSolver(job)) + Fact("Softening", DescribeSoftening(job));
  if (method.time_step() > 0) {
    const bool individual = job.spec().physics().time_steps() == v1::TIME_STEPS_INDIVIDUAL;
    text += Fact(
        "Step",
        absl::StrCat(individual ? "individual, up to " : "",
                     "dt = ", absl::StrFormat("%.15g", method.time_step()),
                     method.time_step_chosen() ? " (chosen from the bodies; --dt sets it)" : ""));
  }
  if (job.spec().physics().integrator() == v1::INTEGRATOR_RADAU && !IsForces(job)) {
    text += Fact(
        "Step", absl::StrCat("adaptive, to an accuracy of ", job.spec().physics().step_accuracy()));
  }
  if (method.has_virial_ratio()) {
    text += Fact("Virial", absl::StrFormat("initial virial ratio 2K/|W| = %.4g (1 in equilibrium)",
                                           method.virial_ratio()));
  }
  return text;
}

std::string DescribeDeviceFact(const v1::Job& job) {
  return job.placements().empty() ? "" : Fact("Device", DescribeDevices(job));
}

std::string DescribeProgress(const v1::Job& job) {
  const v1::Progress& progress = job.progress();
  std::string text = IsForces(job)
                         ? "summing forces"
                         : absl::StrFormat("t = %.4g", ClockTime(job.spec(), progress.time()));
  if (job.spec().has_ensemble()) {
    text = "integrating the systems";
  } else if (progress.total_steps() > 0) {
    absl::StrAppend(&text, "  step ", FormatCount(progress.steps()), "/",
                    FormatCount(progress.total_steps()));
  }
  if (progress.has_remaining_seconds()) {
    absl::StrAppend(&text, "  ", FormatSeconds(progress.remaining_seconds()), " left");
  }
  return text;
}

std::string DescribeState(const v1::Job& job) {
  std::string text = Name(job.state());
  if (!job.state_reason().empty()) absl::StrAppend(&text, ": ", job.state_reason());
  if (job.state() == v1::JOB_STATE_RUNNING) {
    absl::StrAppendFormat(&text, ", %d%%  %s", static_cast<int>(100 * job.progress().fraction()),
                          DescribeProgress(job));
  }
  return text;
}

std::string DescribeResult(const v1::Job& stored) {
  const v1::Job job = OnClock(stored);
  std::string text = Fact("State", DescribeState(job));
  if (job.spec().has_ensemble()) return text + DescribeEnsembleResult(job);
  if (job.has_start_time()) {
    const v1::Progress& progress = job.progress();
    text += Fact(
        "Ran", absl::StrCat(IsForces(job) ? "one evaluation"
                                          : absl::StrCat(Counted(progress.steps(), "step", "steps"),
                                                         " to t = ", progress.time()),
                            " in ", FormatSeconds(job.run_seconds())));
  }
  if (job.has_latest() && job.frame_count() > 1) {
    text += Fact("Energy",
                 absl::StrFormat("%.9g -> %.9g, relative error %.2e", TotalEnergy(job.initial()),
                                 TotalEnergy(job.latest()), job.energy_error()));
  } else if (job.has_initial()) {
    text += Fact("Energy",
                 absl::StrFormat("%.9g (kinetic %.9g, potential %.9g)", TotalEnergy(job.initial()),
                                 job.initial().kinetic_energy(), job.initial().potential_energy()));
  }
  text += DescribeHistory(job);
  if (const v1::ForceError& error = job.force_error(); job.has_force_error()) {
    text += Fact("Accuracy",
                 absl::StrFormat("measured force error %.1e at the 99th percentile, %.1e at "
                                 "the median (%s)",
                                 error.percentile_99(), error.median(),
                                 Counted(error.samples(), "body", "bodies")));
  }
  if (job.bits_may_differ()) text += Fact("Repeats", "a rerun may differ in the last bits");
  return text;
}

std::string DescribeJob(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  std::string text = absl::StrCat(DescribeRequest(job), DescribeDeviceFact(job),
                                  DescribeMethod(job), DescribeResult(job));
  if (job.has_failure()) text += Fact("Failure", job.failure().message());
  for (const std::string& warning : job.warnings()) text += Fact("Warning", warning);
  text += Fact("Frames", absl::StrCat(FormatCount(job.frame_count()), " (",
                                      FormatBytes(job.output_bytes()), ")"));
  if (job.retries() > 0) text += Fact("Retries", absl::StrCat(job.retries()));
  text += Fact("Submitted", absl::StrCat(FormatTime(job.create_time()), " by ", job.user(),
                                         ", priority ", spec.scheduling().priority()));
  if (job.has_end_time()) text += Fact("Ended", FormatTime(job.end_time()));
  if (!spec.group().empty()) text += Fact("Group", spec.group());
  for (const auto& [key, value] :
       std::map<std::string, std::string>(spec.labels().begin(), spec.labels().end())) {
    text += Fact("Label", absl::StrCat(key, "=", value));
  }
  return text;
}

absl::Status Outcome(const v1::Job& job) {
  if (job.state() == v1::JOB_STATE_SUCCEEDED) return absl::OkStatus();
  const std::string name = "job " + job.id();
  if (job.state() == v1::JOB_STATE_FAILED) {
    const bool bad_input =
        job.failure().code() == static_cast<int>(absl::StatusCode::kInvalidArgument);
    return {bad_input ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kAborted,
            absl::StrCat(name, " failed: ", job.failure().message())};
  }
  if (job.state() == v1::JOB_STATE_CANCELLED) return absl::AbortedError(name + " was cancelled");
  return absl::FailedPreconditionError(absl::StrCat(name, " is ", DescribeState(job)));
}

}  // namespace orrery::cli
