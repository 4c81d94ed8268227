// How to reach a server.
#ifndef ORRERY_CLIENT_CPP_OPTIONS_H_
#define ORRERY_CLIENT_CPP_OPTIONS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace orrery::client {

struct ConnectOptions {
  // "host:port", "host" for the usual port, or "unix:PATH". "grpcs://host:port" also turns TLS on.
  // Servers that share a store can be listed with commas. A client stays with one until it is lost,
  // and then turns to the next.
  std::string address = "127.0.0.1:50051";

  // Any of the other TLS options turns it on too.
  bool tls = false;
  // PEM: the authorities to trust. Default: the system's.
  std::string ca_file;
  // PEM: this client's certificate and key, for mutual TLS.
  std::string certificate_file;
  std::string key_file;
  // The name to expect in the server's certificate. Default: the address's host.
  std::string server_name;

  // A bearer token. It leaves this machine only under TLS, unless that is waived.
  std::string token;
  bool allow_plaintext_token = false;
  // Who calls, for a server without authentication. Default: the login name.
  std::string user;

  // How long a call keeps trying after it has lost a server that this client reached before.
  absl::Duration reconnect_timeout = absl::Minutes(10);
  // Told when the server is lost and when it is back, on the thread that made the call.
  std::function<void(const std::string&)> on_notice;
};

struct Target {
  std::string name;  // As gRPC takes it.
  bool local = false;
  bool tls = false;
  std::string address;  // As it was written.
};

// Checks the options against each other, with no I/O, and says where they lead.
absl::StatusOr<std::vector<Target>> FindTargets(const ConnectOptions& options);

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_OPTIONS_H_
