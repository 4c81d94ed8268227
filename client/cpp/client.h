// Orrery's API for C++ programs.
#ifndef ORRERY_CLIENT_CPP_CLIENT_H_
#define ORRERY_CLIENT_CPP_CLIENT_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/frames.h"
#include "client/cpp/options.h"
#include "client/formats/snapshot.h"
#include "orrery/v1/orrery.pb.h"

namespace orrery::client {

class Connection;

// Whether the job succeeded, failed or was cancelled.
bool IsFinished(const v1::Job& job);

// Whether the job is paused at its wall-time or output limit, where waiting will not move it.
bool IsAtLimit(const v1::Job& job);

// 128 random bits, in hexadecimal.
std::string NewRequestId();

// Copies share one connection, and any thread may use them. Calls block, and run their callbacks
// on the calling thread. A server that was never reached fails a call at once with UNAVAILABLE;
// one that goes away later is waited for, and the call carries on with nothing done twice.
class Client {
 public:
  // An error from a callback ends the call, which returns it.
  using JobCallback = std::function<absl::Status(const v1::Job&)>;
  using FrameCallback = std::function<absl::Status(Frame)>;

  // Checks the options. The first call makes the connection.
  static absl::StatusOr<Client> Connect(ConnectOptions options);

  // A copy whose calls return CANCELLED once `stop` is requested. Jobs are not affected.
  Client StoppedBy(std::stop_token stop) const;

  // `bodies` is empty for a model. A second submit with the same request id returns the first
  // one's job; by default each call makes its own id.
  absl::StatusOr<v1::Job> Submit(const v1::JobSpec& spec, const formats::Snapshot& bodies = {},
                                 const std::string& request_id = NewRequestId()) const;

  absl::StatusOr<v1::Job> Get(const std::string& id) const;
  // Follows the pages, up to `limit` jobs if that is positive. Newest first.
  absl::StatusOr<std::vector<v1::Job>> List(v1::ListJobsRequest request = {},
                                            int64_t limit = 0) const;
  absl::StatusOr<v1::Job> Cancel(const std::string& id) const;
  absl::StatusOr<v1::Job> Pause(const std::string& id) const;
  absl::StatusOr<v1::Job> Resume(const v1::ResumeJobRequest& request) const;
  absl::StatusOr<v1::Job> Continue(const v1::ContinueJobRequest& request) const;
  absl::Status Delete(const std::string& id, bool force = false) const;

  // Returns the job once it is finished or at a limit. `on_change` sees every state up to that.
  absl::StatusOr<v1::Job> Wait(const std::string& id, const JobCallback& on_change = {}) const;

  // Passes on whole frames in order, each once, with the events and outcomes that `request` asks
  // for.
  absl::Status StreamFrames(const v1::StreamFramesRequest& request,
                            const FrameCallback& on_frame) const;

  // Wait() and StreamFrames() in one. It also returns when the request's frames have all come.
  absl::StatusOr<v1::Job> Watch(v1::StreamFramesRequest request, const JobCallback& on_change,
                                const FrameCallback& on_frame) const;

  // One stored frame, with its events or outcomes; -1 is the latest.
  absl::StatusOr<Frame> GetFrame(const std::string& id, int64_t index = -1) const;

  // An empty `user` is the caller.
  absl::StatusOr<v1::Group> GetGroup(const std::string& name, const std::string& user = "") const;
  absl::StatusOr<v1::Group> CancelGroup(const std::string& name,
                                        const std::string& user = "") const;
  // Returns the group once each of its jobs is finished or at a limit.
  absl::StatusOr<v1::Group> WaitForGroup(
      const std::string& name, const std::string& user = "",
      const std::function<void(const v1::Group&)>& on_poll = {}) const;

  absl::StatusOr<std::vector<v1::Device>> ListDevices() const;
  // `device` is an id, an index, SERVER/INDEX, or a server's name for all its devices.
  absl::StatusOr<v1::Device> Drain(const std::string& device) const;
  absl::StatusOr<v1::Device> Undrain(const std::string& device) const;

 private:
  explicit Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  absl::Status Stream(FrameAssembler& assembler, const FrameCallback& on_frame) const;

  std::shared_ptr<Connection> connection_;
  std::stop_token stop_;
};

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_CLIENT_H_
