#include "client/cpp/options.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace orrery::client {
namespace {

constexpr int kUsualPort = 50051;

bool IsLoopback(const std::string& host) {
  in_addr address = {};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET || address.s_addr == INADDR_ANY;
  }
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]" || host == "[::]";
}

absl::StatusOr<Target> ParseAddress(const std::string& address) {
  absl::string_view rest = address;
  if (absl::StartsWith(rest, "unix:")) return Target{.name = address, .local = true};
  const bool tls = absl::ConsumePrefix(&rest, "grpcs://") || absl::ConsumePrefix(&rest, "https://");
  if (!tls && !absl::ConsumePrefix(&rest, "grpc://")) absl::ConsumePrefix(&rest, "http://");
  absl::ConsumeSuffix(&rest, "/");

  const size_t colon = absl::EndsWith(rest, "]") ? absl::string_view::npos : rest.rfind(':');
  const std::string host(rest.substr(0, colon));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const bool plain = !host.empty() && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
  int port = kUsualPort;
  if (colon != absl::string_view::npos && !absl::SimpleAtoi(rest.substr(colon + 1), &port))
    port = 0;
  if ((!plain && !bracketed) || port < 1 || port > 65535) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", address, "\" is not a server's address; write HOST:PORT, [IPV6]:PORT or unix:PATH"));
  }
  return Target{absl::StrCat("dns:///", host, ":", port), IsLoopback(host), tls};
}

absl::StatusOr<Target> FindTarget(const std::string& address, const ConnectOptions& options) {
  ASSIGN_OR_RETURN(Target target, ParseAddress(address));
  target.address = address;
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError(
        "mutual TLS needs both a certificate and its key (--tls-cert and --tls-key)");
  }
  target.tls = target.tls || options.tls || !options.ca_file.empty() ||
               !options.certificate_file.empty() || !options.server_name.empty();
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token holds a space or a character outside ASCII; give the token alone");
  }
  if (!options.token.empty() && !target.tls && !target.local && !options.allow_plaintext_token) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the token would travel to ", address,
        " unencrypted; pass --tls, or --allow-plaintext-token on a network you trust"));
  }
  return target;
}

}  // namespace

absl::StatusOr<std::vector<Target>> FindTargets(const ConnectOptions& options) {
  std::vector<std::string> addresses;
  for (const absl::string_view piece : absl::StrSplit(options.address, ',')) {
    // A socket's path may hold commas.
    if (!addresses.empty() && addresses.back().starts_with("unix:") &&
        !absl::StartsWith(piece, "unix:")) {
      absl::StrAppend(&addresses.back(), ",", piece);
    } else {
      addresses.emplace_back(absl::StripLeadingAsciiWhitespace(piece));
    }
  }
  std::vector<Target> targets;
  for (const std::string& address : addresses) {
    ASSIGN_OR_RETURN(Target target, FindTarget(address, options));
    targets.push_back(std::move(target));
  }
  return targets;
}

}  // namespace orrery::client
