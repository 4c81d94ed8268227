// Runs of a sweep that go to the server as one ensemble. No I/O.
#ifndef ORRERY_CLIENT_CLI_SWEEP_BATCH_H_
#define ORRERY_CLIENT_CLI_SWEEP_BATCH_H_

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/sweep_plan.h"
#include "client/cpp/frames.h"

namespace orrery::cli {

struct SweepBatch {
  SweepRun whole;            // The ensemble's spec, and a key that follows from its runs'.
  std::vector<size_t> runs;  // Places in the plan; the system labelled k is the k-th.
  std::string job_id;        // From its submission until its rows are settled.
  bool reused = false;       // The server had its result already.
};

// Groups those of `pending` that differ only in their bodies, and that an ensemble would integrate
// as jobs of their own would. A batch has at least two runs.
std::vector<SweepBatch> FindBatches(const SweepPlan& plan, const std::list<size_t>& pending,
                                    const std::vector<formats::Snapshot>& inputs);

formats::Snapshot BatchBodies(const SweepPlan& plan, const SweepBatch& batch,
                              const std::vector<formats::Snapshot>& inputs);

// The figures of one system's row. None if a job of its own would have more to say: the system
// stopped early, had a merger, or would get a warning.
std::optional<SweepRow> SystemCells(const v1::Physics& physics, const formats::Snapshot& start,
                                    const formats::Snapshot& end, const client::Outcomes& outcomes,
                                    size_t system);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_BATCH_H_
