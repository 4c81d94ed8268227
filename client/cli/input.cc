#include "client/cli/input.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/names.h"
#include "client/cli/parameters.h"
#include "client/cli/values.h"
#include "client/formats/systems.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {
namespace {

absl::StatusOr<formats::ReadOptions> ReadOptionsOf(const Arguments& arguments) {
  Settings settings = arguments.settings;
  // A sweep's list of values for G is not the file's.
  std::erase_if(settings, [](const auto& setting) {
    return setting.first != "units" && (setting.first != "G" || !ParseReal(setting.second).ok());
  });
  v1::JobSpec spec;
  RETURN_IF_ERROR(ApplySettings(settings, spec));
  formats::ReadOptions options = arguments.read;
  options.units = UnitsName(spec.physics().units());
  options.gravitational_constant = spec.physics().gravitational_constant();
  return options;
}

void DropCollisionArrays(const std::string& path, formats::Snapshot& bodies, Console& console) {
  if (!bodies.radius.empty()) {
    console.Warn(path + ": the radius column is left out, as there is no --collisions");
  }
  std::vector<int64_t> alive;
  for (int64_t body = 0; body < std::ssize(bodies.absorbed); ++body) {
    if (bodies.absorbed[body] == 0) alive.push_back(body);
  }
  if (const int64_t gone = std::ssize(bodies.absorbed) - std::ssize(alive); gone > 0) {
    console.Warn(absl::StrCat(path, ": ", Counted(gone, "absorbed body is", "absorbed bodies are"),
                              " left out, as there is no --collisions"));
    bodies = formats::Select(bodies, alive);
  }
  bodies.radius = {};
  bodies.absorbed = {};
}

// In a sweep's list too.
bool NamesIntegrator(const Settings& settings, std::initializer_list<v1::Integrator> any) {
  if (!settings.contains("integrator")) return false;
  const std::vector<std::string> names = absl::StrSplit(settings.at("integrator"), ',');
  return std::ranges::any_of(names, [&](const std::string& name) {
    return std::ranges::count(any, ParseName<v1::Integrator>(name).value_or(v1::Integrator())) > 0;
  });
}

absl::Status SettleSoftening(const std::string& path, const Settings& settings,
                             formats::Snapshot& bodies, Console& console) {
  for (const std::string flag : {"softening", "type-softening"}) {
    if (bodies.softening.empty() || !settings.contains(flag)) continue;
    if (CommonSoftening(bodies) != ParseReal(settings.at(flag)).value_or(-1)) {
      console.Warn(absl::StrCat(path, ": --", flag, " replaces the file's softenings"));
    }
    bodies.softening = {};
  }
  if (bodies.softening_kernel != formats::SofteningKernel::kPlummer &&
      !settings.contains("softening-kernel") &&
      NamesIntegrator(settings,
                      {v1::INTEGRATOR_HERMITE, v1::INTEGRATOR_RADAU, v1::INTEGRATOR_WH})) {
    console.Warn(absl::StrCat(path, ": Plummer's kernel replaces the file's ",
                              formats::KernelName(bodies.softening_kernel),
                              ", which only leapfrog and yoshida4 have"));
    bodies.softening_kernel = formats::SofteningKernel::kPlummer;
  }
  if (CommonSoftening(bodies).value_or(0) == 0 || !NamesIntegrator(settings, {v1::INTEGRATOR_WH})) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      path + " has a softening, and wh takes none; pass --softening 0, or use --integrator radau");
}

// The user may have meant how long to run.
void WarnIfBackwards(const std::string& path, const formats::Snapshot& bodies,
                     const Settings& settings, Console& console) {
  const double start = bodies.time.value_or(0);
  if (start == 0 || settings.contains("t-start") || !settings.contains("t-end")) return;
  const double end = ParseReal(settings.at("t-end")).value_or(start);
  if (end >= start) return;
  console.Warn(absl::StrCat(path, " is at t = ", start, ", so the run goes backwards to t = ", end,
                            "; --t-start 0 counts from 0 instead"));
}

absl::StatusOr<formats::Snapshot> ChooseSystems(formats::Reading reading, const formats::Grid& grid,
                                                const Arguments& arguments) {
  if (arguments.grid.empty()) {
    if (!arguments.system) return std::move(reading.snapshot);
    auto one = formats::SelectSystem(reading.snapshot, *arguments.system);
    RETURN_IF_ERROR(ForFlag("system", one.status()));
    return one;
  }
  const absl::StatusOr<int64_t> first =
      ParseWhole(arguments.system.value_or("0"), 0, grid.size() - 1);
  RETURN_IF_ERROR(ForFlag("system", first.status()));
  auto systems = grid.Expand(reading, *first, arguments.system ? *first + 1 : grid.size());
  RETURN_IF_ERROR(ForFlag("grid", systems.status()));
  return systems;
}

}  // namespace

absl::StatusOr<formats::Grid> GridOf(const Arguments& arguments) {
  absl::StatusOr<formats::Grid> grid = formats::Grid::Parse(arguments.grid);
  RETURN_IF_ERROR(ForFlag("grid", grid.status()));
  return grid;
}

absl::StatusOr<formats::Reading> ReadInput(const std::string& path, const Arguments& arguments,
                                           Console& console) {
  ASSIGN_OR_RETURN(const formats::ReadOptions options, ReadOptionsOf(arguments));
  ASSIGN_OR_RETURN(formats::Reading reading, formats::ReadBodies(path, options));
  for (const std::string& note : reading.notes) console.Warn(note);
  return reading;
}

absl::StatusOr<formats::Snapshot> ReadJobBodies(const std::string& path, const Arguments& arguments,
                                                Console& console) {
  ASSIGN_OR_RETURN(const formats::Grid grid, GridOf(arguments));
  ASSIGN_OR_RETURN(formats::Reading reading, ReadInput(path, arguments, console));
  if (reading.needs_units && !arguments.settings.contains("G")) {
    return absl::InvalidArgumentError(
        path +
        " is a GADGET file that states no units; pass --units gadget for kpc, km/s and "
        "1e10 solar masses, or give G in its own units with --G");
  }
  WarnIfBackwards(path, reading.snapshot, arguments.settings, console);
  const std::optional<double> time = reading.snapshot.time;
  if ((!reading.orbits.empty() || !arguments.grid.empty()) && arguments.settings.contains("G") &&
      !ParseReal(arguments.settings.at("G")).ok()) {
    return absl::InvalidArgumentError(
        "--G: the speeds on orbits follow from it, so give one value");
  }
  ASSIGN_OR_RETURN(formats::Snapshot bodies, ChooseSystems(std::move(reading), grid, arguments));
  bodies.time = time;
  RETURN_IF_ERROR(SettleSoftening(path, arguments.settings, bodies, console));
  if (!arguments.settings.contains("collisions")) DropCollisionArrays(path, bodies, console);
  return bodies;
}

std::optional<double> CommonSoftening(const formats::Snapshot& bodies) {
  const std::vector<double>& lengths = bodies.softening;
  const bool common =
      !lengths.empty() && std::ranges::all_of(lengths, [&](double x) { return x == lengths[0]; });
  return common ? std::optional(lengths[0]) : std::nullopt;
}

Settings SettingsOf(const formats::Snapshot& bodies) {
  Settings settings;
  if (const std::optional<double> length = CommonSoftening(bodies)) {
    settings["softening"] = FormatExact(*length);
  }
  if (bodies.softening_kernel != formats::SofteningKernel::kPlummer) {
    settings["softening-kernel"] = formats::KernelName(bodies.softening_kernel);
  }
  if (!bodies.units.empty()) settings["units"] = bodies.units;
  if (bodies.gravitational_constant > 0) settings["G"] = FormatExact(bodies.gravitational_constant);
  if (bodies.time.value_or(0) != 0) settings["t-start"] = FormatExact(*bodies.time);
  return settings;
}

}  // namespace orrery::cli
