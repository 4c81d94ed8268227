#include "client/cli/sweep_plan.h"

#include <xxhash.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/input.h"
#include "client/cli/parameters.h"
#include "client/cli/values.h"

namespace orrery::cli {
namespace {

// Tables keep keys, so a change in how they are made needs a new prefix. A letter also keeps a
// spreadsheet from taking one for a number.
constexpr const char* kKeyVersion = "r1-";

struct Axis {
  std::string name;
  std::vector<std::string> values;
};

template <typename Array>
uint64_t Hash(const Array& values, uint64_t seed) {
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof values[0], seed);
}

uint64_t HashBodies(const formats::Snapshot& bodies) {
  uint64_t seed = bodies.softening.empty() ? 0 : Hash(bodies.softening, 0);
  if (!bodies.radius.empty()) seed = Hash(bodies.radius, Hash(bodies.absorbed, seed));
  return Hash(bodies.mass, Hash(bodies.position,
                                Hash(bodies.velocity, Hash(bodies.id, Hash(bodies.type, seed)))));
}

// Hashes parsed values, so 0.01 and 1e-2 agree. Without labels a spec has one serialization.
absl::StatusOr<uint64_t> HashSettings(Settings settings, const std::vector<Axis>& axes,
                                      uint64_t seed) {
  std::erase_if(settings, [&](const auto& setting) {
    return FindParameter(setting.first).kind == Parameter::kScheduling &&
           std::ranges::count(axes, setting.first, &Axis::name) == 0;
  });
  v1::JobSpec spec;
  RETURN_IF_ERROR(ApplySettings(settings, spec));
  return Hash(spec.SerializeAsString(), seed);
}

// Moves the settings that are lists or ranges out of `fixed`.
absl::StatusOr<std::vector<Axis>> TakeAxes(Settings& fixed) {
  std::vector<Axis> axes;
  for (const Parameter& parameter : Parameters()) {
    const auto setting = fixed.find(parameter.name);
    if (setting == fixed.end() || parameter.kind == Parameter::kList ||
        parameter.kind == Parameter::kRepeated)
      continue;
    absl::StatusOr<std::vector<std::string>> values = ExpandValues(setting->second, kMostRuns);
    RETURN_IF_ERROR(ForFlag(parameter.name, values.status()));
    if (*values == std::vector{setting->second}) continue;
    axes.push_back({parameter.name, *std::move(values)});
    fixed.erase(setting);
  }
  return axes;
}

std::string ColumnName(const Axis& axis) { return absl::StrReplaceAll(axis.name, {{"-", "_"}}); }

}  // namespace

absl::StatusOr<SweepPlan> PlanSweep(const Arguments& arguments, const SweepSources& from) {
  const std::vector<formats::Snapshot>& inputs = from.bodies;
  Settings settings = arguments.settings;
  if (settings.contains("megno") || settings.contains("max-steps")) {
    return absl::InvalidArgumentError(
        "--megno and --max-steps have no place in a sweep's table; use `orrery run` with "
        "--outcomes");
  }
  // As in an ensemble.
  if (std::ranges::count(from.columns, "system") > 0) settings.try_emplace("integrator", "radau");
  ASSIGN_OR_RETURN(const std::vector<Axis> axes, TakeAxes(settings));
  const size_t sources = std::max<size_t>(inputs.size(), 1);
  size_t count = sources;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count > kMostRuns) {
      return absl::InvalidArgumentError(
          absl::StrCat("the sweep has more than ", FormatCount(kMostRuns), " runs; split it"));
    }
  }
  std::vector<uint64_t> input_hashes(sources);
  std::ranges::transform(inputs, input_hashes.begin(), HashBodies);

  SweepPlan plan{.group = arguments.group};
  if (plan.group.empty()) {
    ASSIGN_OR_RETURN(const uint64_t common, HashSettings(settings, axes, input_hashes[0]));
    plan.group = absl::StrCat("sweep-", absl::Hex(common >> 32, absl::kZeroPad8));
  }
  plan.axes = from.columns;
  for (const Axis& axis : axes) plan.axes.push_back(ColumnName(axis));

  std::set<std::string> keys;
  Settings of_source;
  for (size_t number = 0; number < count; ++number) {
    SweepRun run;
    size_t span = count / sources;
    const size_t source = number / span;
    if (!inputs.empty() && number % span == 0) of_source = SettingsOf(inputs[source]);
    std::string name = arguments.name;
    if (!inputs.empty()) run.input = static_cast<int>(source);
    for (const std::string& column : from.columns) {
      run.cells[column] = Cell(from.cells[source], column);
      absl::StrAppend(&name, name.empty() ? "" : " ", column == "file" ? "" : column + "=",
                      Printable(run.cells[column]));
    }
    for (const Axis& axis : axes) {
      span /= axis.values.size();
      const std::string& value = axis.values[number / span % axis.values.size()];
      run.cells[ColumnName(axis)] = settings[axis.name] = value;
      absl::StrAppend(&name, name.empty() ? "" : " ", axis.name, "=", value);
    }
    Settings own = settings;
    own.insert(of_source.begin(), of_source.end());
    ASSIGN_OR_RETURN(run.spec, MakeSpec(arguments, own));
    if (own.contains("softening") && !settings.contains("softening")) {
      (*run.spec.mutable_labels())[kSofteningLabel] = "true";
    }
    constexpr size_t kLongestName = 256;
    for (size_t width = kLongestName; name.size() > kLongestName; --width)
      name = Shorten(name, width);
    run.spec.set_name(name);
    run.spec.set_group(plan.group);
    ASSIGN_OR_RETURN(const uint64_t hash, HashSettings(own, axes, input_hashes[source]));
    run.key = absl::StrCat(kKeyVersion, absl::Hex(hash, absl::kZeroPad16));
    if (keys.insert(run.key).second) plan.runs.push_back(std::move(run));
  }
  return plan;
}

}  // namespace orrery::cli
