// Keeps one device supplied with a sound worker.
#ifndef ORRERY_SERVER_POOL_SUPERVISOR_H_
#define ORRERY_SERVER_POOL_SUPERVISOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "orrery/v1/device.pb.h"
#include "server/metrics/metrics.h"
#include "server/pool/device_health.h"
#include "server/pool/options.h"
#include "server/pool/process.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::pool {

// Owns the device's worker, which goes round these phases:
//
//   off -> testing -> ready -> dying -> off
//             `------------------^
//
// It knows how many jobs are loaded and which ones run, and nothing else about them. One thread
// makes all calls; none of them blocks.
class Supervisor {
 public:
  // Called from within Poll, Fail and Replace, and free to call any of the methods but Poll.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnUpdate(Supervisor& device, protocol::JobUpdate& update) = 0;
    // The worker is gone with every job that it had loaded. `failure` says how it failed, and is
    // empty if it was replaced on purpose.
    virtual void OnLost(Supervisor& device, const std::string& failure) = 0;
    // What a failure of the worker would now be put down to.
    virtual Suspect SuspectOn(const Supervisor& device) const = 0;
  };

  // `wake` is called from other threads when Poll has work.
  Supervisor(v1::Device device, const Options& options, metrics::Metrics& metrics,
             Listener& listener, std::function<void()> wake);

  // Handles the worker's reports and what is due. Call it at least once a second.
  void Poll(absl::Time now);

  // Commands wait in order until Flush.
  void Send(protocol::Command command) { outbox_.push_back(std::move(command)); }
  void Flush();

  void AddLoadedJobs(int change) { loaded_jobs_ += change; }
  void BeginRunning(const std::string& job_id);
  void EndRunning(const std::string& job_id);
  // The worker delivered a result or a checkpoint.
  void NoteSuccess() { health_.Forgive(); }
  // As in DeviceHealth.
  void WithdrawStrike(const std::string& suspect);
  void ConfirmStrike(const std::string& suspect, const std::string& job_id) {
    health_.Confirm(suspect, job_id);
  }

  // Kills the worker and counts that against the device. `how` completes "the worker ...".
  void Fail(metrics::RestartCause cause, const std::string& how);
  // Kills the worker with no blame.
  void Replace();
  // A drained device loses its worker once no job is loaded, and gets no other.
  void SetDrained(bool drained);

  const v1::Device& device() const { return device_; }
  // The worker leaks, and is replaced once no job is loaded.
  bool recycling() const { return recycling_; }
  // Its first self-test is over, or is not due.
  bool tested() const { return tested_ || drained_; }
  // It works, did and is expected to again shortly, or is drained.
  bool sound() const;
  int64_t ticks() const { return status_.ticks(); }

 private:
  enum class Phase { kOff, kTesting, kReady, kDying };

  bool alive() const { return phase_ == Phase::kTesting || phase_ == Phase::kReady; }
  void Start();
  void TakeNews();
  void Handle(protocol::Report& report);
  void Handle(const protocol::Status& status);
  void BecomeReady(const v1::Device& measured);
  void CheckSilence();
  void Kill(const std::string& failure);
  void PublishRunning();
  void Publish();

  const Options options_;
  metrics::Metrics& metrics_;
  Listener& listener_;
  const std::function<void()> wake_;
  v1::Device device_;
  DeviceHealth health_;
  absl::Time now_;
  std::string last_failure_;
  bool drained_ = false;
  bool tested_ = false;
  bool failed_self_test_ = false;
  int loaded_jobs_ = 0;
  std::vector<std::string> running_;  // In the order in which they began.

  // Of the present worker.
  std::unique_ptr<Process> process_;
  Phase phase_ = Phase::kOff;
  std::vector<protocol::Command> outbox_;
  protocol::Status status_;
  int64_t reports_ = 0;
  Watchdog silence_;
  LeakGauge leak_;
  bool recycling_ = false;
};

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_SUPERVISOR_H_
