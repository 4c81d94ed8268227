#include "server/jobs/job_service.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/framelog/writer.h"
#include "server/jobs/engine.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/postgres_schema.h"
#include "server/jobs/sqlite_store.h"
#include "server/jobs/upload.h"

namespace orrery::jobs {
namespace {

// How long Pause waits for the job to stand still, so that what it returns stays true.
constexpr absl::Duration kPauseWait = absl::Seconds(2);
// Long enough for a sound server to be healthy from its first call.
constexpr absl::Duration kFirstDeviceWait = absl::Seconds(3);
// For a database that is only slow, however short the lease is.
constexpr absl::Duration kLeastPatience = absl::Seconds(5);

const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Carries each call to the Loop's thread.
class Service final : public JobService {
 public:
  Service(Options options, DataFolder folder)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        // A single server's callers have nowhere else to turn.
        loop_(options_.store.empty() ? absl::InfiniteDuration() : Patience()) {}
  ~Service() override { loop_.Stop(); }

  absl::Status Open(metrics::Metrics& metrics) {
    ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore());
    engine_ = std::make_unique<Engine>(
        options_, std::move(store), folder_, janitor_, watchers_, calls_, metrics,
        [this] { return Connect(CheckStore); }, [this] { loop_.Wake(); });
    RETURN_IF_ERROR(engine_->Open());
    janitor_.Wait();
    loop_.Start([this] {
      Loop::Settled settled = engine_->Settle();
      const absl::Status status = engine_->CheckHealth();
      const absl::MutexLock lock(&health_mutex_);
      health_ = {status.ok(), std::string(status.message()), engine_->dispatcher().pool().Tested()};
      return settled;
    });
    WaitUntil(
        [&] {
          const Health health = GetHealth();
          return health.serving || health.devices_tested;
        },
        kFirstDeviceWait);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Submission>> BeginSubmit(const Caller& caller,
                                                          const std::string& request_id,
                                                          const v1::JobSpec& spec,
                                                          int64_t body_count) override {
    Record record = NewRecord(caller.user, request_id, spec, body_count, absl::Now());
    record.mutable_job()->set_id(NewJobId());
    // Small inputs cost nothing to receive, so they are screened only once, as they are stored.
    if (!spec.has_model() && !framelog::FitsInline(body_count, 1)) {
      record.set_input_bytes(framelog::SetBytes(body_count, false));
      ASSIGN_OR_RETURN(std::optional<v1::Job> earlier,
                       Read([&](Requests& r) { return r.Screen(caller, record, 0); }));
      if (earlier) return Repeat(*std::move(earlier));
    }
    return BeginUpload(std::move(record), options_, folder_, janitor_,
                       [this, caller](const Record& complete, const Origin& origin) {
                         bool added = false;
                         absl::StatusOr<v1::Job> job = Write([&](Requests& r) {
                           absl::StatusOr<v1::Job> stored = r.Submit(caller, complete, origin);
                           added = stored.ok() && stored->id() == complete.job().id();
                           return stored;
                         });
                         // A commit whose answer was lost may have happened, and then the job needs
                         // its input.
                         if (added && !job.ok() && !options_.store.empty() &&
                             !origin.leg().bodies().segment().empty()) {
                           janitor_.Spare(folder_.job(complete.job().id()));
                         }
                         return job;
                       });
  }

  absl::StatusOr<v1::Job> Get(const Caller& caller, const std::string& id) override {
    return Read([&](Requests& r) { return r.Get(caller, id); });
  }

  absl::StatusOr<v1::ListJobsResponse> List(const Caller& caller,
                                            const v1::ListJobsRequest& request) override {
    return Read([&](Requests& r) { return r.List(caller, request); });
  }

  absl::StatusOr<v1::Job> Cancel(const Caller& caller, const std::string& id) override {
    return Write([&](Requests& r) { return r.Cancel(caller, id); });
  }

  absl::StatusOr<v1::Job> Pause(const Caller& caller, const std::string& id) override {
    RETURN_IF_ERROR(Write([&](Requests& r) { return r.Pause(caller, id); }).status());
    WaitUntil([&] { return engine_->dispatcher().AtRest(id); }, kPauseWait);
    return Get(caller, id);
  }

  absl::StatusOr<v1::Job> Resume(const Caller& caller,
                                 const v1::ResumeJobRequest& request) override {
    return Write([&](Requests& r) { return r.Resume(caller, request); });
  }

  absl::StatusOr<v1::Job> Continue(const Caller& caller,
                                   const v1::ContinueJobRequest& request) override {
    return Write([&](Requests& r) { return r.Continue(caller, request); });
  }

  absl::Status Delete(const Caller& caller, const v1::DeleteJobRequest& request) override {
    RETURN_IF_ERROR(Write([&](Requests& r) { return r.Delete(caller, request); }));
    janitor_.Wait();
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Group> GetGroup(const Caller& caller, const std::string& user,
                                     const std::string& name) override {
    return Read([&](Requests& r) { return r.GetGroup(caller, user, name); });
  }

  absl::StatusOr<v1::Group> CancelGroup(const Caller& caller, const std::string& user,
                                        const std::string& name) override {
    RETURN_IF_ERROR(GetGroup(caller, user, name).status());
    for (bool done = false; !done;) {
      ASSIGN_OR_RETURN(done,
                       Write([&](Requests& r) { return r.CancelSomeOfGroup(caller, user, name); }));
    }
    return GetGroup(caller, user, name);
  }

  absl::StatusOr<FramePage> ReadFrames(const Caller& caller, const std::string& id,
                                       int64_t first_frame, int64_t max_frames) override {
    return Read([&](Requests& r) { return r.ReadFrames(caller, id, first_frame, max_frames); });
  }

  std::unique_ptr<Subscription> Subscribe(const std::string& id,
                                          std::function<void()> on_change) override {
    return watchers_.Add(id, std::move(on_change));
  }

  CallCounts& calls() override { return calls_; }

  absl::StatusOr<std::vector<v1::Device>> ListDevices(const Caller& caller) override {
    return Read([&](Requests& r) { return r.ListDevices(caller); });
  }

  absl::StatusOr<v1::Device> Drain(const Caller& caller, const std::string& id) override {
    return Write([&](Requests& r) { return r.SetDrained(caller, id, true); });
  }

  absl::StatusOr<v1::Device> Undrain(const Caller& caller, const std::string& id) override {
    return Write([&](Requests& r) { return r.SetDrained(caller, id, false); });
  }

  Health GetHealth() override {
    const absl::Status moving = loop_.CheckMoving();
    if (!moving.ok()) watchers_.NotifyAll();  // That ends their streams.
    const absl::MutexLock lock(&health_mutex_);
    if (moving.ok()) return health_;
    return {false, std::string(moving.message()), health_.devices_tested};
  }

  absl::Status Shutdown() override {
    loop_.Write([&] { engine_->BeginShutdown(); }).IgnoreError();
    if (!WaitUntil([&] { return !engine_->dispatcher().HasLoadedJobs(); },
                   options_.shutdown_timeout)) {
      LogWarning("some jobs did not checkpoint in time, and will go on from earlier checkpoints");
    }
    loop_.Write([&] { engine_->EndShutdown(); }).IgnoreError();
    return loop_.CheckMoving();
  }

 private:
  absl::Duration Patience() const { return std::max(options_.lease, kLeastPatience); }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore() const {
    if (options_.store.empty()) return OpenSqliteStore(folder_.database());
    RETURN_IF_ERROR(folder_.CheckSameUser());
    ASSIGN_OR_RETURN(auto connection, Connect(PrepareStore));
    return std::make_unique<PostgresStore>(std::move(connection));
  }

  absl::StatusOr<std::unique_ptr<postgres::Connection>> Connect(decltype(CheckStore)& check) const {
    ASSIGN_OR_RETURN(const auto address, postgres::Address::Parse(options_.store));
    ASSIGN_OR_RETURN(auto connection, postgres::Connection::Open(address, Patience()));
    RETURN_IF_ERROR(check(*connection, address, folder_));
    return connection;
  }

  // On the Loop. What a lost database made of a call is no answer.
  template <typename Call, typename Result = std::invoke_result_t<Call, Requests&>>
  Result Answer(const Call& call) {
    Result result = call(engine_->requests());
    RETURN_IF_ERROR(engine_->CheckReachable());
    return result;
  }

  template <typename Call, typename Result = std::invoke_result_t<Call, Requests&>>
  Result Read(const Call& call) {
    Result result;
    RETURN_IF_ERROR(loop_.Read([&] { result = Answer(call); }));
    return result;
  }

  // Another server that is in the way answers in a moment, or else loses its lease.
  template <typename Call, typename Result = std::invoke_result_t<Call, Requests&>>
  Result Write(const Call& call) {
    const absl::Time start = MonotonicNow();
    while (true) {
      Result result;
      RETURN_IF_ERROR(loop_.Write([&] {
        const absl::Status open = engine_->CheckOpen();
        result = open.ok() ? Answer(call) : Result(open);
      }));
      const absl::Status& status = StatusOf(result);
      if (!absl::IsAborted(status)) return result;
      const absl::Duration waited = MonotonicNow() - start;
      if (waited > 3 * Patience()) {
        return absl::UnavailableError(status.message());
      }
      absl::SleepFor(std::clamp(waited / 8, absl::Microseconds(500), absl::Milliseconds(50)));
    }
  }

  // For the few slow waits: start, pause and shutdown.
  bool WaitUntil(const std::function<bool()>& condition, absl::Duration timeout) {
    const absl::Time deadline = MonotonicNow() + timeout;
    while (true) {
      bool met = false;
      if (!loop_.Read([&] { met = condition(); }).ok()) return false;
      if (met || MonotonicNow() >= deadline) return met;
      absl::SleepFor(absl::Milliseconds(2));
    }
  }

  const Options options_;
  const DataFolder folder_;
  Janitor janitor_;
  Watchers watchers_;
  CallCounts calls_;
  absl::Mutex health_mutex_;
  Health health_ ABSL_GUARDED_BY(health_mutex_);
  Loop loop_;  // Outlives the engine, whose workers' threads wake it.
  std::unique_ptr<Engine> engine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<JobService>> JobService::Create(const Options& options,
                                                               DataFolder folder,
                                                               metrics::Metrics& metrics) {
  auto service = std::make_unique<Service>(options, std::move(folder));
  RETURN_IF_ERROR(service->Open(metrics));
  return service;
}

}  // namespace orrery::jobs
