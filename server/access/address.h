// Where the server listens.
#ifndef ORRERY_SERVER_ACCESS_ADDRESS_H_
#define ORRERY_SERVER_ACCESS_ADDRESS_H_

#include <sys/socket.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace orrery::access {

// HOST:PORT, [IPV6]:PORT or unix:PATH, resolved once, so that what is checked is what is bound.
class Address {
 public:
  // `flag` names the address in errors, which are INVALID_ARGUMENT.
  static absl::StatusOr<Address> Parse(const std::string& text, const std::string& flag);

  bool is_unix() const { return socket_.ss_family == AF_UNIX; }
  // Whether only this machine can reach it.
  bool is_local() const { return local_; }
  int port() const { return port_; }

  // With the host in numbers, and this port in place of the one given.
  std::string WithPort(int port) const;
  std::string ToString() const { return WithPort(port_); }

  // Says why nothing could listen there now, and what to do. gRPC would give no cause, and would
  // take over a Unix socket that is in use.
  absl::Status CheckFree() const;

 private:
  Address() = default;

  std::string flag_;
  std::string host_;  // Or the path.
  int port_ = 0;
  bool local_ = true;
  sockaddr_storage socket_ = {};
  socklen_t socket_size_ = 0;
};

}  // namespace orrery::access

#endif  // ORRERY_SERVER_ACCESS_ADDRESS_H_
