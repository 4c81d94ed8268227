// How connections are protected, and which combinations are safe to listen with.
#ifndef ORRERY_SERVER_ACCESS_SECURITY_H_
#define ORRERY_SERVER_ACCESS_SECURITY_H_

#include <string>

#include "absl/status/status.h"
#include "server/access/address.h"

namespace orrery::access {

// The paths are of PEM files; empty is none.
struct Security {
  std::string tls_certificate;
  std::string tls_key;
  // Clients must show a certificate that this authority signed.
  std::string tls_client_ca;
  std::string users_file;
  bool allow_unauthenticated = false;
  bool allow_plaintext_tokens = false;
  bool allow_public_metrics = false;
};

// INVALID_ARGUMENT if a TLS file is unusable, which gRPC would show only as handshakes that hang,
// or if other machines would get in, or read tokens, without the operator having said so.
absl::Status CheckSecurity(const Security& security, const Address& listen);

// INVALID_ARGUMENT if other machines could read the metrics without the operator having said so.
absl::Status CheckMetricsSecurity(const Security& security, const Address& listen);

}  // namespace orrery::access

#endif  // ORRERY_SERVER_ACCESS_SECURITY_H_
