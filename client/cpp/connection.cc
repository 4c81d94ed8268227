#include "client/cpp/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <pwd.h>
#include <unistd.h>

#include <chrono>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/status_macros.h"

namespace orrery::client {
namespace {

constexpr absl::Duration kFirstContactTimeout = absl::Seconds(10);
constexpr absl::Duration kRetryInterval = absl::Milliseconds(100);

std::string LoginName() {
  passwd entry = {};
  passwd* found = nullptr;
  char strings[4096];
  getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
  return found != nullptr ? found->pw_name : "local";
}

// gRPC reports a file that is no PEM only as a failed handshake, so it is checked here.
absl::StatusOr<std::string> ReadPem(const std::string& path, const char* label) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (!absl::StrContains(*text, absl::StrCat(label, "-----"))) {
    return absl::InvalidArgumentError(absl::StrCat(path, " holds no ", label, " in PEM format"));
  }
  return text;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakeCredentials(
    const ConnectOptions& options, const Target& target) {
  if (!target.tls) return grpc::InsecureChannelCredentials();
  grpc::SslCredentialsOptions tls;
  ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.ca_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.certificate_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.key_file, "PRIVATE KEY"));
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments MakeArguments(const ConnectOptions& options, const Target& target,
                                     bool alone) {
  grpc::ChannelArguments arguments;
  // A server hangs up on a client that pings more often than every 5 s. With others to turn to, a
  // silent one is given up sooner.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, alone ? 45'000 : 7'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, alone ? 20'000 : 5'000);
  if (!alone) arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3'000);  // The time to connect.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2'000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (target.local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
  arguments.SetUserAgentPrefix("orrery/" ORRERY_VERSION);
  return arguments;
}

// Besides UNAVAILABLE, a server that shuts down cancels its calls, and gRPC has two more ways to
// say that a connection broke under one.
bool IsLoss(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED ||
         (status.error_code() == grpc::UNKNOWN && status.error_message() == "Stream removed") ||
         (status.error_code() == grpc::INTERNAL &&
          absl::StrContains(status.error_message(), "RST_STREAM"));
}

void AwaitChange(grpc::Channel& channel, grpc_connectivity_state state) {
  channel.WaitForStateChange(state, absl::ToChronoTime(absl::Now() + kRetryInterval));
}

// gRPC puts the cause last, after a preamble that is the same every time.
std::string Cause(const grpc::Status& status) {
  std::string cause = status.error_message();
  for (const std::string preamble :
       {"last error: ", "UNKNOWN: ", "UNAVAILABLE: ", "Failed to connect to remote host: "}) {
    const size_t at = cause.rfind(preamble);
    if (at != std::string::npos) cause.erase(0, at + preamble.size());
  }
  return cause;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(ConnectOptions options) {
  std::shared_ptr<Connection> connection(new Connection);
  ASSIGN_OR_RETURN(const std::vector<Target> targets, FindTargets(options));
  for (const Target& target : targets) {
    ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(options, target));
    const auto channel = grpc::CreateCustomChannel(
        target.name, credentials, MakeArguments(options, target, /*alone=*/targets.size() == 1));
    connection->endpoints_.push_back({target, channel, v1::Orrery::NewStub(channel)});
  }
  if (options.user.empty()) options.user = LoginName();
  connection->options_ = std::move(options);
  return connection;
}

bool Connection::AwaitFirstContact(grpc::Channel& channel, const std::stop_token& stop) {
  const absl::Time deadline = absl::Now() + kFirstContactTimeout;
  while (!reached_ && !stop.stop_requested()) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) reached_ = true;
    if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING) break;
    if (absl::Now() > deadline) return false;
    AwaitChange(channel, state);
  }
  return true;
}

absl::Status Connection::Unreachable(const std::string& cause) const {
  const bool absent = absl::StrContains(cause, "refused") || absl::StrContains(cause, "No such");
  const char* advice =
      absent ? "Start one with `orrery-server`, or name another with --server or ORRERY_SERVER"
      : endpoints_.back().target.tls
          ? "Check the address, that the server uses TLS, that --tls-ca names the authority of its "
            "certificate, and whether it wants --tls-cert and --tls-key"
          : "Check the address (--server or ORRERY_SERVER); if the server uses TLS, pass --tls or "
            "--tls-ca";
  return absl::UnavailableError(
      absl::StrCat("cannot reach a server at ", options_.address, " (", cause, "). ", advice));
}

void Connection::Notify(const std::string& notice) const {
  if (options_.on_notice) options_.on_notice(notice);
}

absl::Status Connection::Call(const std::stop_token& stop,
                              const std::function<grpc::Status(Attempt&)>& call) {
  const size_t count = endpoints_.size();
  absl::Time lost_at = absl::InfiniteFuture();
  const Endpoint* endpoint = nullptr;
  const auto heard = [&] {
    reached_ = true;
    if (lost_at != absl::InfiniteFuture()) {
      Notify(count == 1 ? "the server is back" : "going on with " + endpoint->target.address);
    }
    lost_at = absl::InfiniteFuture();
  };
  bool repeated = false;
  for (size_t tries = 1;; ++tries) {
    size_t index = current_;
    endpoint = &endpoints_[index];
    grpc::ClientContext context;
    context.AddMetadata("orrery-user-bin", options_.user);
    if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    Attempt attempt{*endpoint->stub, context, repeated, heard};
    const grpc::Status status = AwaitFirstContact(*endpoint->channel, stop)
                                    ? call(attempt)
                                    : grpc::Status(grpc::UNAVAILABLE, "no answer");
    if (!IsLoss(status)) {
      heard();
      return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
    }
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    current_.compare_exchange_strong(index, (index + 1) % count);  // Unless another call has.
    if (!reached_) {
      if (tries < count) continue;
      return Unreachable(Cause(status));
    }

    repeated = true;
    const bool news = lost_at == absl::InfiniteFuture();
    if (news) {
      lost_at = absl::Now();
      tries = 1;
    }
    const std::string loss =
        absl::StrCat("lost the server at ", endpoint->target.address, " (", Cause(status), ")");
    if (tries >= count && absl::Now() - lost_at >= options_.reconnect_timeout) {
      return absl::UnavailableError(loss);
    }
    if (news) {
      Notify(absl::StrCat(loss, count == 1 ? "; trying again for " : "; trying each server for ",
                          absl::FormatDuration(options_.reconnect_timeout)));
    }
    // Not a sleep: a call on a broken channel fails without polling, and gRPC then notices a new
    // connection only every five seconds.
    grpc::Channel& next = *endpoints_[current_].channel;
    if (tries >= count) AwaitChange(next, next.GetState(/*try_to_connect=*/true));
  }
}

}  // namespace orrery::client
