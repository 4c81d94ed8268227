#include "server/jobs/warnings.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "proto/defaults.h"

namespace orrery::jobs {
namespace {

constexpr double kLargeEnergyError = 0.01;
constexpr double kWorstToAccuracy = 20;
// Workers compute systems of up to this many bodies in float64, whatever precision they ask for.
constexpr int64_t kAlwaysDoubleBodies = 128;

// Taking G as 1 in the usual systems of units gives a bound system these ratios 2K/|W|: 43,007 in
// GADGET's, 39.5 in au and years, 4.3e-3 in pc and km/s, 3.0e-4 in au and days, and 6.7e-11 in SI.
// The bands below leave those outside. Few bodies get a wide one, which keeps inside fly-bys and
// orbits of eccentricity up to 0.99.
struct Band {
  double low;
  double high;
  // From here up to the band, the bodies are as likely to be so slow on purpose, as in `example`.
  double plausible;
  const char* example;
};
constexpr int64_t kFewBodies = 16;
constexpr Band kFewBodyBand = {9e-3, 20, 5e-4, "a very eccentric orbit"};
constexpr Band kClusterBand = {0.2, 4, 7e-3, "a cold collapse"};
// Below this the bodies are at rest but for rounding, which says nothing about G.
constexpr double kAtRest = 1e-20;

std::string VirialWarning(const v1::Job& job) {
  const double ratio = job.method().virial_ratio();
  const Band band = job.body_count() <= kFewBodies ? kFewBodyBand : kClusterBand;
  if (job.spec().task() != v1::TASK_SIMULATE || ratio < kAtRest) return "";
  if (!job.spec().physics().external_potentials().empty()) return "";
  if (ratio >= band.low && ratio <= band.high) return "";
  const double g = job.spec().physics().gravitational_constant();
  const std::string found =
      absl::StrFormat("the initial virial ratio 2K/|W| is %.3g, where equilibrium is 1", ratio);
  const std::string fix =
      absl::StrFormat("set it with --G (about %.3g would balance them)", g * ratio);
  if (ratio >= band.plausible && ratio < 1) {
    return absl::StrFormat(
        "%s. That is fine for %s; otherwise G = %g may be wrong for the bodies' "
        "units: %s",
        found, band.example, g, fix);
  }
  return absl::StrFormat(
      "%s, so the bodies will %s. If that is not intended, G = %g is probably wrong for their "
      "units: %s",
      found, ratio > 1 ? "fly apart" : "fall together", g, fix);
}

double TotalEnergy(const v1::Diagnostics& sums) {
  return sums.kinetic_energy() + sums.potential_energy() + sums.external_energy() +
         sums.merger_energy();
}

double EnergyScale(const v1::Diagnostics& initial) {
  const double energy = TotalEnergy(initial);
  const double magnitude =
      initial.kinetic_energy() + std::abs(initial.potential_energy() + initial.external_energy());
  return std::abs(energy) < 1e-3 * magnitude ? magnitude : std::abs(energy);
}

// With the kinetic energy about the centre of mass.
v1::Diagnostics WithoutBulkMotion(v1::Diagnostics sums) {
  if (sums.total_mass() <= 0) return sums;
  const double momentum = std::hypot(sums.momentum().x(), sums.momentum().y(), sums.momentum().z());
  sums.set_kinetic_energy(sums.kinetic_energy() - momentum / sums.total_mass() * momentum / 2);
  return sums;
}

// The motion of the whole is conserved however bad the orbits are, and would hide their error.
double InternalEnergyError(const v1::Job& job) {
  constexpr double kRounding = 1e-12;
  if (job.spec().has_ensemble() || !job.spec().physics().external_potentials().empty()) {
    return job.energy_error();
  }
  const v1::Diagnostics initial = WithoutBulkMotion(job.initial());
  const double error = EnergyError(initial, WithoutBulkMotion(job.latest()));
  // A change as small as the rounding of the subtraction says nothing.
  return error * EnergyScale(initial) > kRounding * job.initial().kinetic_energy() ? error : 0;
}

std::vector<std::string> EnergyFixes(const v1::Job& job) {
  const v1::Physics& physics = job.spec().physics();
  if (physics.integrator() == v1::INTEGRATOR_WH) return {"a smaller --dt", "--integrator radau"};
  if (IsAdaptive(physics)) {
    return {absl::StrFormat("a smaller --step-accuracy than %g", physics.step_accuracy())};
  }
  const bool individual = physics.time_steps() == v1::TIME_STEPS_INDIVIDUAL;
  const double softening = physics.softening();
  std::vector<std::string> fixes = {
      absl::StrFormat("a smaller --dt than %g", job.method().time_step()),
      softening > 0 ? absl::StrFormat("a larger --softening than %g", softening)
                    : "some --softening to smooth close encounters"};
  if (job.method().most_softening() > physics.softening()) fixes.back() = "larger softenings";
  if (individual) {
    fixes.push_back(absl::StrFormat("a smaller --step-accuracy than %g", physics.step_accuracy()));
  } else if (physics.integrator() == v1::INTEGRATOR_LEAPFROG) {
    fixes.emplace_back("--integrator yoshida4");
  }
  if (job.method().has_tree()) {
    fixes.push_back(
        absl::StrFormat("a smaller --accuracy than %g", job.method().tree().accuracy()));
  } else if (physics.precision() != v1::PRECISION_DOUBLE &&
             job.body_count() > kAlwaysDoubleBodies) {
    fixes.emplace_back("--precision double");
  }
  return fixes;
}

std::string EnergyWarning(const v1::Job& job) {
  const double error = InternalEnergyError(job);
  if (error <= kLargeEnergyError) return "";
  const std::string size = error < 2 ? absl::StrFormat("%.3g%%", 100 * error)
                                     : absl::StrFormat("%.4g times the energy itself", error);
  const bool as_reported = std::abs(error - job.energy_error()) < 0.01 * error;
  return absl::StrFormat("the energy error%s is large, %s, so do not trust the orbits. Try %s",
                         as_reported ? "" : " in the centre-of-mass frame", size,
                         absl::StrJoin(EnergyFixes(job), ", or "));
}

std::string ForceWarning(const v1::Job& job) {
  const double accuracy = job.method().tree().accuracy();
  const auto too_large = [&](const v1::ForceError& error) {
    return error.percentile_99() > accuracy || error.worst() > kWorstToAccuracy * accuracy;
  };
  if (!too_large(job.force_error())) return "";
  return absl::StrFormat(
      "the measured force error, %.2g at the 99th percentile and %.2g at worst, is too large for "
      "the accuracy of %g: %s",
      job.force_error().percentile_99(), job.force_error().worst(), accuracy,
      too_large(job.initial().force_error())
          ? "the tree could not be fitted to these bodies. Try --force direct --precision double"
          : "the system has changed since the tree was fitted to it. Try a smaller --accuracy");
}

std::string MasslessWarning(const v1::Job& job) {
  if (job.spec().task() != v1::TASK_SIMULATE || job.body_count() < 2 || !job.has_initial() ||
      job.initial().potential_energy() != 0 || job.initial().external_energy() != 0 ||
      IsPlanetary(job.spec().physics())) {
    return "";
  }
  return "the energy error says nothing about massless bodies, and no two bodies here have mass. "
         "To check the orbits, compare with a run at half the --dt";
}

std::string DroppedEventsWarning(const v1::Job& job) {
  if (job.latest().events_dropped() == 0) return "";
  return absl::StrFormat(
      "%d of %d events were not kept, as there were too many. The orbits are not affected. Try "
      "more "
      "--frames, or a smaller --encounter-distance",
      job.latest().events_dropped(), job.latest().event_count());
}

std::string UnfinishedSystemsWarning(const v1::Job& job) {
  const v1::EnsembleSummary& summary = job.latest().ensemble();
  if (summary.step_limits() + summary.stalls() == 0) return "";
  return absl::StrFormat(
      "of %d systems, %d were given up at --max-steps, and %d stalled where two points met. To "
      "finish them, raise that limit, or stop them sooner with --encounter-distance",
      summary.systems(), summary.step_limits(), summary.stalls());
}

std::string CpuWarning(const Record& record) {
  if (!record.missed_gpu()) return "";
  return "this job was given a CPU although the machine has a GPU, which would be far faster. "
         "`orrery devices` and the server's log say why the GPU was not used";
}

}  // namespace

double EnergyError(const v1::Diagnostics& initial, const v1::Diagnostics& latest) {
  if (latest.has_ensemble()) return latest.ensemble().largest_energy_error();
  const double scale = EnergyScale(initial);
  const double change = std::abs(TotalEnergy(latest) - TotalEnergy(initial));
  return scale > 0 ? change / scale : 0;
}

void SetWarnings(Record& record) {
  v1::Job& job = *record.mutable_job();
  job.clear_warnings();
  for (const std::string& warning :
       {VirialWarning(job), EnergyWarning(job), ForceWarning(job), MasslessWarning(job),
        DroppedEventsWarning(job), UnfinishedSystemsWarning(job), CpuWarning(record)}) {
    if (!warning.empty()) job.add_warnings(warning);
  }
}

}  // namespace orrery::jobs
