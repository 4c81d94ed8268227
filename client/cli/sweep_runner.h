// Carries out a sweep's plan, and keeps its table up to date.
#ifndef ORRERY_CLIENT_CLI_SWEEP_RUNNER_H_
#define ORRERY_CLIENT_CLI_SWEEP_RUNNER_H_

#include <list>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/cli/console.h"
#include "client/cli/session.h"
#include "client/cli/sweep_batch.h"
#include "client/cli/sweep_plan.h"
#include "client/cli/sweep_table.h"

namespace orrery::cli {

// The table has a row for every run of the plan, in its order. All that is passed by reference
// must outlive the runner. For one thread.
class SweepRunner {
 public:
  // Takes the rows of `earlier` that are runs of this plan and succeeded.
  SweepRunner(const Arguments& arguments, const SweepPlan& plan, const SweepTable& earlier,
              Console& console);

  // Submits the missing runs as the user's quotas allow; the server returns the job of one that it
  // has already. Unless --no-wait was given, then waits until each is finished or at a limit.
  absl::Status Run(const Session& session, const std::vector<formats::Snapshot>& inputs);

  // Cancels the unfinished jobs of this plan's runs. Their group may hold other sweeps' too.
  absl::Status Cancel(const client::Client& client);

  // To -o, if that was given.
  absl::Status SaveTable();

  const SweepTable& table() const { return table_; }
  // Runs that had succeeded before, by the table or by the server.
  int64_t reused() const { return reused_; }
  int64_t CountRows(v1::JobState state) const;

 private:
  absl::StatusOr<v1::Job> SubmitRun(const client::Client& client, const SweepRun& run,
                                    const formats::Snapshot& bodies);
  // Takes from the pending runs those that ensembles can do, and puts back any that they leave.
  absl::Status RunBatches(const client::Client& client,
                          const std::vector<formats::Snapshot>& inputs);
  absl::Status CollectBatch(const client::Client& client, const SweepBatch& batch,
                            const v1::Job& job, const std::vector<formats::Snapshot>& inputs);
  void MarkBatch(const SweepBatch& batch, const v1::Job& job);
  absl::Status SaveResult(size_t run, const v1::Job& job, formats::Snapshot bodies);
  // Stops early if there is no room until an open run has ended.
  absl::Status SubmitPending(const client::Client& client,
                             const std::vector<formats::Snapshot>& inputs);
  // Returns whether the run is settled.
  absl::StatusOr<bool> Record(const client::Client& client, size_t run, const v1::Job& job);
  // Looks at up to `most` open runs, and returns how many runs' worth of them is done.
  absl::StatusOr<double> Poll(const client::Client& client, size_t most);
  // `left` runs of the `at_start` that were to do `seconds` ago.
  void ShowProgress(double left, double at_start, double seconds);
  std::string ResultPath(size_t run) const;

  const Arguments& arguments_;
  const SweepPlan& plan_;
  Console& console_;
  SweepTable table_;
  std::list<size_t> pending_;  // To be submitted.
  std::list<size_t> open_;     // Submitted and not settled.
  std::vector<SweepBatch> batches_;
  std::string unanswered_;  // The request id of a submit that has had no answer.
  bool held_up_ = false;    // Whether a quota has ever made a run wait.
  int64_t reused_ = 0;
  int64_t unsuccessful_ = 0;
  std::string waiting_reason_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_RUNNER_H_
