#include "server/jobs/warnings.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace orrery::jobs {
namespace {

constexpr double kLargeEnergyError = 0.01;

// Taking G as 1 in the usual systems of units gives a bound system these ratios 2K/|W|: 43,007 in
// GADGET's, 39.5 in au and years, 4.3e-3 in pc and km/s, 3.0e-4 in au and days, and 6.7e-11 in SI.
// The bands below leave those outside. Few bodies get a wide one, which keeps inside fly-bys and
// orbits of eccentricity up to 0.999.
struct Band {
  double low;
  double high;
};
constexpr int64_t kFewBodies = 16;
constexpr Band kFewBodyBand = {5e-4, 20};
constexpr Band kClusterBand = {0.2, 4};
// From here up to the band, a cluster is as likely to be a cold collapse that is run on purpose.
constexpr double kColdCollapse = 7e-3;
// Below this the bodies are at rest but for rounding, which says nothing about G.
constexpr double kAtRest = 1e-20;

std::string VirialWarning(const v1::Job& job) {
  const double ratio = job.method().virial_ratio();
  const Band band = job.body_count() <= kFewBodies ? kFewBodyBand : kClusterBand;
  if (job.spec().task() != v1::TASK_SIMULATE || ratio < kAtRest) return "";
  if (ratio >= band.low && ratio <= band.high) return "";
  const double g = job.spec().physics().gravitational_constant();
  const std::string found =
      absl::StrFormat("the initial virial ratio 2K/|W| is %.3g, where equilibrium is 1", ratio);
  const std::string fix =
      absl::StrFormat("set it with --G (about %.3g would balance them)", g * ratio);
  if (ratio >= kColdCollapse && ratio < 1) {
    return absl::StrFormat(
        "%s. That is fine for a cold collapse; otherwise G = %g may be wrong for the bodies' "
        "units: %s",
        found, g, fix);
  }
  return absl::StrFormat(
      "%s, so the bodies will %s. If that is not intended, G = %g is probably wrong for their "
      "units: %s",
      found, ratio > 1 ? "fly apart" : "fall together", g, fix);
}

std::string EnergyWarning(const v1::Job& job) {
  if (job.energy_error() <= kLargeEnergyError) return "";
  const v1::Physics& physics = job.spec().physics();
  std::vector<std::string> fixes = {
      absl::StrFormat("a smaller --dt than %g", job.method().time_step()),
      physics.softening() > 0 ? absl::StrFormat("a larger --softening than %g", physics.softening())
                              : "some --softening to smooth close encounters"};
  if (physics.integrator() == v1::INTEGRATOR_LEAPFROG) fixes.emplace_back("--integrator yoshida4");
  if (physics.precision() != v1::PRECISION_DOUBLE) fixes.emplace_back("--precision double");
  const double error = job.energy_error();
  const std::string size = error < 2 ? absl::StrFormat("%.3g%%", 100 * error)
                                     : absl::StrFormat("%.4g times the energy itself", error);
  return absl::StrFormat("the energy error is large, %s, so do not trust the orbits. Try %s", size,
                         absl::StrJoin(fixes, ", or "));
}

std::string CpuWarning(const Record& record) {
  if (!record.missed_gpu()) return "";
  return "this job was given a CPU although the machine has a GPU, which would be far faster. "
         "`orrery devices` and the server's log say why the GPU was not used";
}

}  // namespace

double EnergyError(const v1::Diagnostics& initial, const v1::Diagnostics& latest) {
  const double energy = initial.kinetic_energy() + initial.potential_energy();
  const double magnitude = initial.kinetic_energy() + std::abs(initial.potential_energy());
  const double scale = std::abs(energy) < 1e-3 * magnitude ? magnitude : std::abs(energy);
  const double change = std::abs(latest.kinetic_energy() + latest.potential_energy() - energy);
  return scale > 0 ? change / scale : 0;
}

void SetWarnings(Record& record) {
  v1::Job& job = *record.mutable_job();
  job.clear_warnings();
  for (const std::string& warning : {VirialWarning(job), EnergyWarning(job), CpuWarning(record)}) {
    if (!warning.empty()) job.add_warnings(warning);
  }
}

}  // namespace orrery::jobs
