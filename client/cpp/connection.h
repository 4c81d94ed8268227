// The channels under a Client, and its rule for trying again. Internal to this folder.
#ifndef ORRERY_CLIENT_CPP_CONNECTION_H_
#define ORRERY_CLIENT_CPP_CONNECTION_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/options.h"
#include "orrery/v1/orrery.grpc.pb.h"

namespace orrery::client {

// One try at a call.
struct Attempt {
  v1::Orrery::Stub& stub;
  grpc::ClientContext& context;
  // True if an earlier try may have taken effect.
  bool repeated;
  // A stream calls this for each message: the server is there, and a later loss is a new one.
  std::function<void()> heard;
};

// Any thread may use it.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Create(ConnectOptions options);

  // Runs `call`, and again, on each server in turn, while they are away, provided that one was ever
  // reached. `call` must be safe to repeat. CANCELLED once `stop` is requested.
  absl::Status Call(const std::stop_token& stop, const std::function<grpc::Status(Attempt&)>& call);

 private:
  struct Endpoint {
    Target target;
    std::shared_ptr<grpc::Channel> channel;
    std::unique_ptr<v1::Orrery::Stub> stub;
  };

  Connection() = default;

  // Waits for the first connection to succeed or fail; false if it does neither in time.
  bool AwaitFirstContact(grpc::Channel& channel, const std::stop_token& stop);
  absl::Status Unreachable(const std::string& cause) const;
  void Notify(const std::string& notice) const;

  ConnectOptions options_;
  std::vector<Endpoint> endpoints_;
  std::atomic<size_t> current_ = 0;
  std::atomic<bool> reached_ = false;
};

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_CONNECTION_H_
