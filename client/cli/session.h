// The server that a command talks to: the one named, or a private one.
#ifndef ORRERY_CLIENT_CLI_SESSION_H_
#define ORRERY_CLIENT_CLI_SESSION_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <thread>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cpp/client.h"
#include "client/cpp/private_server.h"

namespace orrery::cli {

// What to do if no server was named.
enum class Fallback { kUsualAddress, kPrivate, kPrivateWithAllDevices };

// A private server, with the CPU beside the GPUs if the job may need it.
Fallback FallbackFor(const v1::JobSpec& spec);

// While one exists, Ctrl-C makes the calls of `client` return CANCELLED.
struct Session {
  // `console` must outlive the session.
  static absl::StatusOr<Session> Open(const Arguments& arguments, Console& console,
                                      Fallback fallback = Fallback::kUsualAddress);

  // Adds to an error what a private server said before it died.
  absl::Status Explain(const absl::Status& status) const;

  std::unique_ptr<client::PrivateServer> private_server;  // Null if the server is shared.
  std::stop_token stop;
  client::Client client;
};

// A stop request that comes after a time, or with `parent`'s.
class Deadline {
 public:
  explicit Deadline(absl::Duration timeout, const std::stop_token& parent = {});

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> relay_;
  std::jthread timer_;
};

// How long the calls that tidy up after Ctrl-C may take.
inline constexpr absl::Duration kTidyTimeout = absl::Seconds(5);

// Cancels the job of a submit that was cut short, which may have been stored all the same.
void CancelIfStored(const client::Client& client, const std::string& request_id);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SESSION_H_
