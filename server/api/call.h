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

// How many calls of some kind each user has open, on all the servers of a store. Thread-safe.
class OpenCalls {
 public:
  // `noun` and `flag` word the refusal.
  OpenCalls(const Backend& backend, const char* noun, const char* flag)
      : counts_(backend.jobs.calls()), noun_(noun), flag_(flag) {}

  // A limit of 0 is none. Call Close once for each success.
  absl::Status Open(const std::string& user, int64_t limit);
  void Close(const std::string& user);

 private:
  jobs::CallCounts& counts_;
  const char* const noun_;
  const char* const flag_;
};

// Lets only so many calls go ahead at once, in all and for each user. Thread-safe.
class Turns {
 public:
  Turns(int in_all, int per_user) : free_(in_all), per_user_(per_user) {}

  // Waits for a turn; false if the call is cancelled first. Call Leave once for each success.
  bool Take(const std::string& user, const grpc::ServerContext& context);
  void Leave(const std::string& user);

 private:
  absl::Mutex mutex_;
  int free_ ABSL_GUARDED_BY(mutex_);
  const int per_user_;
  absl::flat_hash_map<std::string, int> taken_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_CALL_H_
