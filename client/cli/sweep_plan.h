// The runs of a sweep, from its lists and ranges. No I/O.
#ifndef ORRERY_CLIENT_CLI_SWEEP_PLAN_H_
#define ORRERY_CLIENT_CLI_SWEEP_PLAN_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/sweep_sources.h"
#include "client/cli/sweep_table.h"
#include "client/formats/snapshot.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {

struct SweepRun {
  // The same for the same bodies and parameters, however they were spelled or listed.
  std::string key;
  v1::JobSpec spec;
  int input = -1;  // Index of its source; -1 for a model.
  SweepRow cells;  // Its value on each axis.
};

struct SweepPlan {
  // The one given, or one named after what the runs have in common.
  std::string group;
  // The columns of the parameters that vary; the last varies fastest.
  std::vector<std::string> axes;
  // With distinct keys.
  std::vector<SweepRun> runs;
};

// Every run's spec is checked.
absl::StatusOr<SweepPlan> PlanSweep(const Arguments& arguments, const SweepSources& from);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_PLAN_H_
