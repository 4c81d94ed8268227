#include "server/access/security.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::access {
namespace {

absl::Status Unusable(const char* flag, const std::string& path, const char* expected) {
  const auto error = ERR_get_error();
  const char* reason = ERR_SYSTEM_ERROR(error) ? std::strerror(ERR_GET_REASON(error))
                                               : ERR_reason_error_string(error);
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(
      flag, " ", path, ": ", reason != nullptr ? reason : "unusable", "; expected ", expected));
}

absl::Status CheckTlsFiles(const Security& security) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                  SSL_CTX_free);
  if (context == nullptr) return absl::InternalError("OpenSSL cannot start");
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), security.tls_certificate.c_str()) != 1) {
    return Unusable("--tls-cert", security.tls_certificate, "a certificate chain in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), security.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Unusable("--tls-key", security.tls_key, "the certificate's key in PEM, unencrypted");
  }
  if (!security.tls_client_ca.empty() &&
      SSL_CTX_load_verify_locations(context.get(), security.tls_client_ca.c_str(), nullptr) != 1) {
    return Unusable("--tls-client-ca", security.tls_client_ca, "certificates in PEM");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSecurity(const Security& security, const Address& listen) {
  const bool tls = !security.tls_certificate.empty();
  if (tls == security.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together; give both");
  }
  if (!tls && !security.tls_client_ca.empty()) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (tls) RETURN_IF_ERROR(CheckTlsFiles(security));
  if (listen.is_local()) return absl::OkStatus();
  const std::string open =
      absl::StrCat("--listen ", listen.ToString(), " is open to other machines");
  if (security.users_file.empty() && security.tls_client_ca.empty() &&
      !security.allow_unauthenticated) {
    return absl::InvalidArgumentError(absl::StrCat(
        open, ", and anyone could use or delete any job; require tokens with --users-file or ",
        "certificates with --tls-client-ca, or accept that with --allow-unauthenticated"));
  }
  if (!security.users_file.empty() && !tls && !security.allow_plaintext_tokens) {
    return absl::InvalidArgumentError(absl::StrCat(
        open, ", and tokens would cross the network in the clear; add --tls-cert and --tls-key, ",
        "or --allow-plaintext-tokens if a proxy or a tunnel encrypts the traffic"));
  }
  return absl::OkStatus();
}

absl::Status CheckMetricsSecurity(const Security& security, const Address& listen) {
  if (listen.is_local() || security.allow_public_metrics) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "--metrics-listen ", listen.ToString(), " is open to other machines, and /metrics has no ",
      "authentication; use a loopback address, or accept that with --allow-public-metrics"));
}

}  // namespace orrery::access
