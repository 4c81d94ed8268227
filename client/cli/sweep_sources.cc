#include "client/cli/sweep_sources.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/input.h"
#include "client/formats/systems.h"

namespace orrery::cli {

absl::StatusOr<SweepSources> ReadSweepSources(const Arguments& arguments, Console& console) {
  const auto too_many = absl::InvalidArgumentError(
      absl::StrCat("the sweep has more than ", FormatCount(kMostRuns),
                   " runs; `orrery run` with --outcomes takes many more systems"));
  ASSIGN_OR_RETURN(const formats::Grid grid, GridOf(arguments));
  if (std::cmp_greater(grid.size(), kMostRuns) && !arguments.system) return too_many;
  const std::vector<std::string> axes = grid.Names();
  SweepSources sources;
  bool labelled = false;
  for (const std::string& path : arguments.files) {
    ASSIGN_OR_RETURN(formats::Snapshot file, ReadJobBodies(path, arguments, console));
    const std::vector<int64_t> bounds = formats::SystemBounds(file);
    if (sources.bodies.size() + bounds.size() - 1 > kMostRuns) return too_many;
    SweepRow cells;
    if (arguments.files.size() > 1) cells["file"] = path;
    if (file.system.empty()) {
      sources.bodies.push_back(std::move(file));
      sources.cells.push_back(cells);
      continue;
    }
    labelled = true;
    const std::vector<std::string> names = std::exchange(file.system_names, {});
    const std::vector<int64_t> labels = std::exchange(file.system, {});
    for (size_t system = 0; system + 1 < bounds.size(); ++system) {
      std::vector<int64_t> places(bounds[system + 1] - bounds[system]);
      std::iota(places.begin(), places.end(), bounds[system]);
      const int64_t label = labels[bounds[system]];
      cells["system"] = formats::SystemName(names, label);
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        cells[axes[axis]] = FormatExact(grid.Value(axis, label));
      }
      sources.bodies.push_back(formats::Select(file, places));
      sources.cells.push_back(cells);
    }
  }
  if (arguments.files.size() > 1) sources.columns.emplace_back("file");
  if (labelled) sources.columns.emplace_back("system");
  sources.columns.insert(sources.columns.end(), axes.begin(), axes.end());
  return sources;
}

}  // namespace orrery::cli
