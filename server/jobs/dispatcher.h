// Carries out the scheduler's decisions on the pool, and records what comes of them.
#ifndef ORRERY_SERVER_JOBS_DISPATCHER_H_
#define ORRERY_SERVER_JOBS_DISPATCHER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/jobs/attempt.h"
#include "server/jobs/disk_guard.h"
#include "server/jobs/ledger.h"
#include "server/jobs/options.h"
#include "server/pool/pool.h"
#include "server/scheduler/scheduler.h"

namespace orrery::jobs {

// Owns the scheduler and the pool. Only loaded jobs have their records in memory; a waiting one is
// a small entry in the scheduler. Events only note what is wanted of a loaded job, and Advance then
// sends whichever commands lead there, so their order does not matter. All of its state can be made
// again from the store. Not thread-safe.
//
// With a shared store, the server owns exactly its loaded jobs. Every server's scheduler has all
// the queued jobs that have no owner, and the first to load one gets it.
//
// dispatcher.cc has the decisions, dispatcher_news.cc what the workers report, and
// dispatcher_sharing.cc what only a shared store needs.
class Dispatcher final : private pool::Supervisor::Listener {
 public:
  Dispatcher(const Options& options, Ledger& ledger, DiskGuard& disk, metrics::Metrics& metrics)
      : options_(options),
        ledger_(ledger),
        shared_(ledger.shared()),
        disk_(disk),
        metrics_(metrics) {}

  // Probes the devices, which blocks. `wake` is called from other threads when Advance has work.
  absl::Status OpenPool(const std::function<void()>& wake);
  const pool::Pool& pool() const { return pool_; }

  // Queues the store's unfinished jobs, in place of any that were queued. No job may be loaded.
  // `after_crash` says that those which the store has as running went down with their server.
  absl::Status Recover(bool after_crash = false);
  // A job's server has died or frozen. That costs no retry, but a job that it happens to again and
  // again may be the cause, as by filling a container's memory, and is paused.
  void NoteServerLost(Record& record);
  // Kills every worker that has a job, and records nothing. Only Recover makes those jobs run
  // again.
  void Abandon();

  // Polls the workers, then decides. Returns when to call it again at the latest.
  absl::Time Advance(absl::Time now);
  // Sends the commands that have gathered. Before the commit, it does so only if that is safe.
  void Flush(bool committed);

  // While `reason` is not empty, no job runs, and that is why they wait.
  void SetStoppage(std::string reason);
  bool stopped() const { return !stoppage_.empty(); }
  // Checkpoints and unloads every job. Set a stoppage first.
  void EvictAll();
  bool HasLoadedJobs() const { return !runs_.empty(); }
  // The job has neither a device nor a checkpoint in the making.
  bool AtRest(const std::string& id);
  // Drains the devices that the store says to, and no others.
  absl::Status ReadDrains();

  absl::Status CheckFits(const v1::Job& job) const;
  // With the latest progress.
  absl::StatusOr<std::optional<Record>> Find(const std::string& id);
  // A stored job as a caller should see it: with the latest progress, and why it waits.
  v1::Job Describe(Record record) const;

  void Add(const Record& record, const Origin& origin);
  // Makes a job from Find this server's to change until the commit. ABORTED, to be tried again, if
  // another server has it or has changed it; its owner is then asked for the state `wish`.
  absl::Status Secure(const Record& record, v1::JobState wish = v1::JOB_STATE_UNSPECIFIED,
                      const std::string& why = "");
  // Moves a job from Find to a state, and saves it with any other change that was made to it.
  absl::Status Change(Record& record, v1::JobState state, const std::string& reason = "");
  void Remove(const std::string& id);

  // Only for a shared store.

  void TakeNews(const PostgresStore::News& news, absl::Time now);
  // Takes a job from its owner, which has let it go or has lost its lease.
  void Release(Record& record);
  void SetPeers(const std::vector<scheduler::Peer>& peers);
  // A claim has missed since the last news, and so would the next ones.
  bool behind() const { return behind_; }
  // Between transactions.
  absl::Status ShareUsage();

 private:
  enum class Eviction {
    kNone,
    // A checkpoint is taken between force evaluations. Evicting a job before it has finished a step
    // could throw away all that it did, every time.
    kAfterStep,
    kNow,
  };

  // A loaded job.
  struct Run {
    Record record;
    Attempt attempt;
    int64_t first_step = 0;
    Eviction eviction = Eviction::kNone;
    bool yielding = false;
    bool deleted = false;
    absl::Time next_progress;  // When its progress is next worth a write, for other servers.
  };

  Run* FindRun(const std::string& id);
  // A job that may have killed a worker or a server runs alone until its next checkpoint.
  static bool MayRunTogether(const Record& record);
  void Enqueue(const Record& record);
  void SyncDevices();
  void Perform(const scheduler::Action& action);
  void Start(const scheduler::Action& action);
  absl::Status Load(Record& record, const scheduler::Action& action);
  void Steer(Run& run);
  void Unload(Run& run);
  void Accrue(Run& run);
  // As Change, where the caller knows that the move is legal or needless.
  void Enter(Record& record, v1::JobState state, const std::string& reason = "");
  void Fail(Record& record, absl::StatusCode code, const std::string& message);

  // Tells the scheduler of a job that is not loaded here, as it now stands.
  void Offer(const Record& record);
  void Forget(const std::string& id);
  // Locks a job and names this server as its owner, unless another was first or a quota forbids it.
  std::optional<Record> Claim(const scheduler::Action& action);
  void LookAgainLater(const std::string& id);
  // Whether a job may run under its user's quota. No other server can use up the answer before the
  // commit.
  bool ReserveDevices(const v1::Job& job, const std::vector<std::string>& devices);
  // Keeps Record.rides true of all but one of the jobs that run on a device.
  void MarkRiders();
  // A time of the calendar on the clock of `now_`.
  absl::Time OnOwnClock(absl::Time time);
  std::string WhyWaiting(const Record& record) const;

  void OnUpdate(pool::Supervisor& device, protocol::JobUpdate& update) override;
  void OnLost(pool::Supervisor& device, const std::string& failure) override;
  pool::Suspect SuspectOn(const pool::Supervisor& device) const override;
  void OnHeld(Run& run, const pool::Supervisor& device, protocol::JobUpdate::Held::Cause cause);
  void OnEnded(Run& run, pool::Supervisor& device, const protocol::JobUpdate::Ended& ended);
  // Returns how long the run has stalled.
  absl::Duration CheckForHang(Run& run);
  // The run has delivered a checkpoint or its result.
  void NoteSuccess(Run& run);
  // A failure that other jobs may have caused is never a job's last.
  void ChargeRetry(Run& run, const pool::Supervisor& device, absl::StatusCode code,
                   const std::string& failure, bool in_company = false);

  const Options& options_;
  Ledger& ledger_;
  PostgresStore* const shared_;
  DiskGuard& disk_;
  metrics::Metrics& metrics_;
  pool::Pool pool_;
  std::optional<scheduler::Scheduler> scheduler_;
  // What the scheduler was last told of each device.
  std::map<std::string, v1::DeviceState> known_states_;
  std::map<std::string, Run> runs_;
  // Jobs that could not be claimed, and when to read each again.
  std::map<std::string, absl::Time> missed_;
  bool decide_again_ = false;
  bool behind_ = false;
  absl::Duration progress_interval_;
  absl::Duration clock_offset_;
  std::string stoppage_;
  bool commit_before_commands_ = false;
  absl::Time now_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_DISPATCHER_H_
