#include "server/access/address.h"

#include <netdb.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/log.h"

namespace orrery::access {

absl::StatusOr<Address> Address::Parse(const std::string& text, const std::string& flag) {
  const auto wrong = [&](const std::string& why) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", Quoted(text, 200), ": ", why));
  };
  Address address;
  address.flag_ = flag;
  if (absl::string_view path = text; absl::ConsumePrefix(&path, "unix:")) {
    absl::ConsumePrefix(&path, "//");
    auto& socket = reinterpret_cast<sockaddr_un&>(address.socket_);
    if (path.empty() || path.size() >= sizeof socket.sun_path) {
      return wrong(
          absl::StrCat("a socket's path takes 1 to ", sizeof socket.sun_path - 1, " bytes"));
    }
    socket.sun_family = AF_UNIX;
    path.copy(socket.sun_path, path.size());
    address.socket_size_ = sizeof socket;
    address.host_ = std::string(path);
    return address;
  }

  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port_) || address.port_ < 0 ||
      address.port_ > 65535) {
    return wrong("expected HOST:PORT, such as 127.0.0.1:50051, with a port from 0 to 65535");
  }
  std::string host = text.substr(0, colon);
  if (host.front() == '[' && host.back() == ']') host = host.substr(1, host.size() - 2);
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* results = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), absl::StrCat(address.port_).c_str(), &hints, &results)) {
    return wrong(absl::StrCat("cannot resolve the host: ", gai_strerror(error)));
  }
  const absl::Cleanup free_results = [&] { freeaddrinfo(results); };
  const addrinfo* chosen = results;
  for (const addrinfo* result = results; result != nullptr; result = result->ai_next) {
    if (result->ai_family == AF_INET && chosen->ai_family != AF_INET) chosen = result;
  }
  std::memcpy(&address.socket_, chosen->ai_addr, chosen->ai_addrlen);
  address.socket_size_ = chosen->ai_addrlen;
  std::array<char, NI_MAXHOST> numeric = {};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric.data(), numeric.size(), nullptr, 0,
              NI_NUMERICHOST);
  host = numeric.data();
  address.local_ = host.starts_with("127.") || host == "::1" || host.starts_with("::ffff:127.");
  address.host_ = chosen->ai_family == AF_INET6 ? absl::StrCat("[", host, "]") : host;
  return address;
}

std::string Address::WithPort(int port) const {
  return is_unix() ? absl::StrCat("unix:", host_) : absl::StrCat(host_, ":", port);
}

absl::Status Address::CheckFree() const {
  const Descriptor probe(socket(socket_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto* name = reinterpret_cast<const sockaddr*>(&socket_);
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  int error = probe.get() < 0 || bind(probe.get(), name, socket_size_) != 0 ? errno : 0;
  if (std::error_code ignored; is_unix() && error == 0) {
    std::filesystem::remove(host_, ignored);
  } else if (is_unix() && std::filesystem::is_socket(host_, ignored) &&
             connect(probe.get(), name, socket_size_) != 0 && errno == ECONNREFUSED) {
    error = 0;  // Left by a server that was killed.
  }
  if (error == 0) return absl::OkStatus();
  const std::string cause =
      error == EADDRINUSE ? "it is already in use, perhaps by another orrery-server; stop that or"
                          : absl::StrCat(std::strerror(error), ";");
  return absl::UnavailableError(absl::StrCat("cannot listen on ", ToString(), ": ", cause,
                                             " choose another address with ", flag_,
                                             is_unix() ? "" : " (port 0 picks a free one)"));
}

}  // namespace orrery::access
