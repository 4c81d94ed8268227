#include "server/api/call.h"

#include <optional>

#include "absl/strings/str_format.h"
#include "base/log.h"
#include "grpc/grpc_security_constants.h"

namespace orrery::api {
namespace {

// The text travels percent-encoded, at up to three times its size, in 8 KiB of metadata.
constexpr size_t kMaxErrorBytes = 2000;
// gRPC does not tell a blocked handler that its call is cancelled.
constexpr absl::Duration kCancelPoll = absl::Milliseconds(100);

std::optional<std::string> Metadata(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string(found->second.data(), found->second.size());
}

std::string Shortened(absl::string_view text) {
  if (text.size() <= kMaxErrorBytes) return std::string(text);
  size_t size = kMaxErrorBytes;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Not inside a character.
  return std::string(text.substr(0, size)) + "...";
}

}  // namespace

access::Credentials CredentialsOf(const grpc::ServerContext& context) {
  access::Credentials credentials = {.authorization = Metadata(context, "authorization"),
                                     .claimed_user = Metadata(context, "orrery-user-bin")};
  if (const auto peer = context.auth_context()) {
    const auto names = peer->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
    if (names.size() == 1) credentials.certificate_name.emplace(names[0].data(), names[0].size());
  }
  return credentials;
}

grpc::Status EndCall(Backend& backend, const grpc::ServerContext& context, const char* method,
                     CallClock::time_point start, const absl::Status& status) {
  backend.metrics.RpcEnded(method, status.code(), absl::FromChrono(CallClock::now() - start));
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
    LogWarning("refused a call", {{"method", method}, {"peer", context.peer()}, {"cause", status}});
  } else if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnknown(status)) {
    LogError("a call failed", {{"method", method}, {"cause", status}});
  }
  return {static_cast<grpc::StatusCode>(status.code()), Shortened(status.message())};
}

absl::Status OpenCalls::Open(const std::string& user, int64_t limit) {
  if (counts_.Open(noun_ + (":" + user), limit)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("you have %d %s open, and your limit is %d (the server's %s); let one end",
                      limit, noun_, limit, flag_));
}

void OpenCalls::Close(const std::string& user) { counts_.Close(noun_ + (":" + user)); }

bool Turns::Take(const std::string& user, const grpc::ServerContext& context) {
  const auto open = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    const auto taken = taken_.find(user);
    return free_ > 0 && (taken == taken_.end() || taken->second < per_user_);
  };
  while (!context.IsCancelled()) {
    const absl::MutexLock lock(&mutex_);
    if (mutex_.AwaitWithTimeout(absl::Condition(&open), kCancelPoll)) {
      --free_;
      ++taken_[user];
      return true;
    }
  }
  return false;
}

void Turns::Leave(const std::string& user) {
  const absl::MutexLock lock(&mutex_);
  ++free_;
  if (--taken_[user] == 0) taken_.erase(user);
}

}  // namespace orrery::api
