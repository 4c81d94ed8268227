#include "server/api/streams.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/status_macros.h"
#include "grpcpp/alarm.h"
#include "server/api/sources.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

constexpr int kThreads = 4;

// A message may take an eighth of what is left of the budget, within these bounds. The upper one
// is a whole stored chunk with ids and types.
constexpr int64_t kBudgetBytes = 24 << 20;
constexpr int64_t kMinMessageBytes = 16 << 10;
constexpr int64_t kMaxMessageBytes = 1088 << 10;

// What the completion queue hands back.
using Event = std::function<void(bool ok)>;

}  // namespace

// One stream. Its work is a single chain of events, so it needs a lock only to be woken:
//
//   started -> Pump -> (written -> Pump | asleep, woken -> Pump | finished)
//
// It deletes itself once the chain has finished and gRPC has reported the call done.
class Streams::Call {
 public:
  // Any thread. A wake-up while it is busy is kept for when it would sleep.
  void Wake() {
    const absl::MutexLock lock(&mutex_);
    if (std::exchange(asleep_, false)) {
      alarm_.Set(&streams_.queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &woken_);
    } else {
      wake_pending_ = true;
    }
  }

 protected:
  Call(Streams& streams, const char* method) : streams_(streams), method_(method) {
    context_.AsyncNotifyWhenDone(&done_);
    const absl::MutexLock lock(&streams.mutex_);
    streams.calls_.insert(this);
  }
  virtual ~Call() = default;

  // Makes a call that waits for the next client.
  virtual void Succeed() = 0;
  // Checks the request, and returns its job's id.
  virtual absl::StatusOr<std::string> Open() = 0;
  // Starts a write, with `written_` as its event, if the answer is kSend.
  virtual absl::StatusOr<Step> Produce(const jobs::Caller& caller, int64_t max_bytes) = 0;
  virtual void SendStatus(const grpc::Status& status) = 0;

  void SetBytesInFlight(int64_t bytes) {
    streams_.bytes_in_flight_ += bytes - std::exchange(bytes_in_flight_, bytes);
  }

  Streams& streams_;
  OpenCalls* open_ = &streams_.following_;  // Where it is counted; Open may change that.
  grpc::ServerContext context_;
  Event started_ = [this](bool ok) { ok ? Start() : Destroy(); };
  Event written_ = [this](bool ok) {
    SetBytesInFlight(0);
    if (!ok) cancelled_ = true;
    Pump();
  };
  Event finished_ = [this](bool) { Release(); };

 private:
  void Start() {
    Succeed();
    start_ = CallClock::now();
    credentials_ = CredentialsOf(context_);
    const absl::Status status = Admit();
    status.ok() ? Pump() : Finish(status);
  }

  absl::Status Admit() {
    Backend& backend = streams_.backend_;
    ASSIGN_OR_RETURN(const access::Identity identity,
                     backend.authenticator.Authenticate(credentials_));
    ASSIGN_OR_RETURN(const std::string job_id, Open());
    RETURN_IF_ERROR(open_->Open(identity.user, identity.quota.max_streams));
    user_ = identity.user;
    backend.metrics.AddOpenStreams(1);
    subscription_ = backend.jobs.Subscribe(job_id, [this] { Wake(); });
    return absl::OkStatus();
  }

  absl::StatusOr<Step> Advance() {
    if (cancelled_) return absl::CancelledError("the client has gone");
    if (streams_.ending_) return absl::UnavailableError("the server is stopping; connect again");
    // Anew each time, so that revoking a token ends its streams.
    ASSIGN_OR_RETURN(const access::Identity identity,
                     streams_.backend_.authenticator.Authenticate(credentials_));
    return Produce(CallerOf(identity), std::clamp((kBudgetBytes - streams_.bytes_in_flight_) / 8,
                                                  kMinMessageBytes, kMaxMessageBytes));
  }

  void Pump() {
    while (true) {
      const absl::StatusOr<Step> step = Advance();
      if (!step.ok() || *step == Step::kEnd) return Finish(step.status());
      if (*step == Step::kSend) return;
      const absl::MutexLock lock(&mutex_);
      asleep_ = !std::exchange(wake_pending_, false);
      if (asleep_) return;
    }
  }

  void Finish(const absl::Status& status) {
    subscription_.reset();
    if (user_) {
      open_->Close(*user_);
      streams_.backend_.metrics.AddOpenStreams(-1);
    }
    SendStatus(EndCall(streams_.backend_, context_, method_, start_, status));
  }

  void Release() {
    if (--references_ == 0) Destroy();
  }

  void Destroy() {
    // Under the lock, so that the queue outlives the call's last use of gRPC.
    const absl::MutexLock lock(&streams_.mutex_);
    streams_.calls_.erase(this);
    delete this;
  }

  const char* const method_;
  CallClock::time_point start_;
  access::Credentials credentials_;
  std::optional<std::string> user_;  // Set while it counts against that user's limit.
  std::unique_ptr<jobs::Subscription> subscription_;
  int64_t bytes_in_flight_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> references_ = 2;

  absl::Mutex mutex_;
  bool asleep_ ABSL_GUARDED_BY(mutex_) = false;
  bool wake_pending_ ABSL_GUARDED_BY(mutex_) = false;
  grpc::Alarm alarm_ ABSL_GUARDED_BY(mutex_);

  Event woken_ = [this](bool) { Pump(); };
  // It never comes for a call that did not start.
  Event done_ = [this](bool) {
    cancelled_ = true;
    Wake();
    Release();
  };
};

template <typename Source>
class Streams::SourceCall final : public Call {
 public:
  static void Await(Streams& streams) { (new SourceCall(streams))->Request(); }

 private:
  static constexpr bool kFrames = std::is_same_v<Source, FrameSource>;

  explicit SourceCall(Streams& streams) : Call(streams, kFrames ? "StreamFrames" : "WatchJob") {}

  void Request() {
    grpc::ServerCompletionQueue* queue = &streams_.queue_;
    if constexpr (kFrames) {
      streams_.service_.RequestStreamFrames(&context_, &request_, &writer_, queue, queue,
                                            &started_);
    } else {
      streams_.service_.RequestWatchJob(&context_, &request_, &writer_, queue, queue, &started_);
    }
  }

  void Succeed() override { Await(streams_); }

  absl::StatusOr<std::string> Open() override {
    const typename Source::Request request = std::move(request_);  // Not kept: it may be large.
    RETURN_IF_ERROR(CheckKnown(request));
    RETURN_IF_ERROR(CheckRequiredText("id", request.id(), {}));
    RETURN_IF_ERROR(Source::Check(request));
    if constexpr (kFrames) {
      if (request.no_follow()) open_ = &streams_.fetching_;
    }
    source_ = std::make_unique<Source>(streams_.backend_.jobs, streams_.cache_, request);
    return request.id();
  }

  absl::StatusOr<Step> Produce(const jobs::Caller& caller, int64_t max_bytes) override {
    typename Source::Response response;
    ASSIGN_OR_RETURN(const Step step, source_->Next(caller, max_bytes, response));
    if (step != Step::kSend) return step;
    const auto bytes = static_cast<int64_t>(response.ByteSizeLong());
    if (kFrames) streams_.backend_.metrics.BytesStreamed(bytes);
    SetBytesInFlight(bytes);
    writer_.Write(response, &written_);  // From here on, another thread may have the call.
    return step;
  }

  void SendStatus(const grpc::Status& status) override { writer_.Finish(status, &finished_); }

  typename Source::Request request_;
  grpc::ServerAsyncWriter<typename Source::Response> writer_{&context_};
  std::unique_ptr<Source> source_;
};

Streams::Streams(Backend& backend, Service& service, grpc::ServerCompletionQueue& queue)
    : backend_(backend), service_(service), queue_(queue) {
  for (int i = 0; i < kThreads; ++i) {
    SourceCall<JobSource>::Await(*this);
    SourceCall<FrameSource>::Await(*this);
    threads_.emplace_back([this] {
      void* tag = nullptr;
      for (bool ok = false; queue_.Next(&tag, &ok);) {
        const Event event = *static_cast<Event*>(tag);  // A copy: it may delete its call.
        event(ok);
      }
    });
  }
}

Streams::~Streams() {
  mutex_.LockWhen(absl::Condition(
      +[](decltype(calls_)* calls) { return calls->empty(); }, &calls_));
  mutex_.Unlock();
  queue_.Shutdown();
}

void Streams::EndAll() {
  ending_ = true;
  const absl::MutexLock lock(&mutex_);
  for (Call* call : calls_) call->Wake();
}

}  // namespace orrery::api
