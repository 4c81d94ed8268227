// The start and the end that every call has.
#ifndef ORRERY_SERVER_API_CALL_H_
#define ORRERY_SERVER_API_CALL_H_

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "grpcpp/server_context.h"
#include "server/api/backend.h"

namespace orrery::api {

using CallClock = std::chrono::steady_clock;

access::Credentials CredentialsOf(const grpc::ServerContext& context);

// Counts a call, logs one that an operator should know of, and returns the status to send.
grpc::Status EndCall(Backend& backend, const grpc::ServerContext& context, const char* method,
                     CallClock::time_point start, const absl::Status& status);

// How many calls of some kind each user has open. Thread-safe.
class OpenCalls {
 public:
  // `noun` and `flag` word the refusal.
  OpenCalls(const char* noun, const char* flag) : noun_(noun), flag_(flag) {}

  // A limit of 0 is none. Call Close once for each success.
  absl::Status Open(const std::string& user, int64_t limit);
  void Close(const std::string& user);

 private:
  const char* const noun_;
  const char* const flag_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, int64_t> counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_CALL_H_
