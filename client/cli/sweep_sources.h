// The sets of bodies that a sweep runs: its files, or the systems in them.
#ifndef ORRERY_CLIENT_CLI_SWEEP_SOURCES_H_
#define ORRERY_CLIENT_CLI_SWEEP_SOURCES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/sweep_table.h"
#include "client/formats/snapshot.h"

namespace orrery::cli {

inline constexpr size_t kMostRuns = 100'000;

// Empty for a model.
struct SweepSources {
  std::vector<formats::Snapshot> bodies;  // Each is one system, with no labels.
  // What tells them apart in the table: the file, the system and the grid's axes, where they vary.
  std::vector<std::string> columns;
  std::vector<SweepRow> cells;
};

absl::StatusOr<SweepSources> ReadSweepSources(const Arguments& arguments, Console& console);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_SOURCES_H_
