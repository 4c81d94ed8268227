// Who a caller is, and what they may use.
#ifndef ORRERY_SERVER_ACCESS_AUTHENTICATOR_H_
#define ORRERY_SERVER_ACCESS_AUTHENTICATOR_H_

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace orrery::access {

// Bounds on one user. 0 is no bound.
struct Quota {
  int64_t max_queued_jobs = 100'000;
  int64_t max_stored_bytes = 0;
  int64_t max_devices = 0;
  int64_t max_streams = 1000;
};

struct Identity {
  std::string user;
  bool admin = false;
  Quota quota;
};

// What a call brought.
struct Credentials {
  std::optional<std::string> authorization;
  // The common name of a client certificate that TLS has verified.
  std::optional<std::string> certificate_name;
  // Believed only by a server without authentication.
  std::optional<std::string> claimed_user;
};

// Owns a copy of the users file, and reads it again when a call finds it changed. A version that
// cannot be read is logged, and the last good one stays in force. Thread-safe.
class Authenticator {
 public:
  struct Options {
    // With neither of these two, everyone is an administrator under the name they claim.
    std::filesystem::path users_file;
    bool client_certificates = false;
    Quota default_quota;
  };
  static absl::StatusOr<std::unique_ptr<Authenticator>> Create(Options options);

  // A token, if there is one, outranks a certificate. Errors never hold the token.
  absl::StatusOr<Identity> Authenticate(const Credentials& credentials);

  // As of the last reading of the file; it does no I/O.
  Quota QuotaOf(const std::string& user) const;

 private:
  struct Directory {
    absl::flat_hash_map<std::string, Identity> users;
    absl::flat_hash_map<std::string, std::string> user_by_hash;
  };
  using Stamp = std::array<int64_t, 4>;

  explicit Authenticator(Options options) : options_(std::move(options)) {}
  absl::Status Refresh();
  Identity Find(const std::string& user) const;

  const Options options_;
  absl::Mutex refresh_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  std::optional<Stamp> stamp_ ABSL_GUARDED_BY(refresh_mutex_);
  mutable absl::Mutex mutex_;
  Directory directory_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::access

#endif  // ORRERY_SERVER_ACCESS_AUTHENTICATOR_H_
