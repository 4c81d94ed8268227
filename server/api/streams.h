// Serves WatchJob and StreamFrames, any number of them, on a few threads.
#ifndef ORRERY_SERVER_API_STREAMS_H_
#define ORRERY_SERVER_API_STREAMS_H_

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "grpcpp/completion_queue.h"
#include "server/api/backend.h"
#include "server/api/call.h"
#include "server/api/chunk_cache.h"
#include "server/api/service.h"

namespace orrery::api {

// Owns the threads of a completion queue, and the open streams. The threads are ours, so they may
// wait on the disk; gRPC's callback threads may not, and sleep for 100 ms at a time when idle.
//
// A stream has one message on its way at most, and messages shrink as the total on its way grows,
// so watchers that read slowly or never cost a bounded amount.
class Streams {
 public:
  // The server that `queue` belongs to has started.
  Streams(Backend& backend, Service& service, grpc::ServerCompletionQueue& queue);
  // The server has shut down.
  ~Streams();

  // Ends every stream, now and from now on, with UNAVAILABLE. Thread-safe.
  void EndAll();

 private:
  class Call;
  template <typename Source>
  class SourceCall;

  Backend& backend_;
  Service& service_;
  grpc::ServerCompletionQueue& queue_;
  ChunkCache cache_;
  // Counted apart, since a watcher fetches frames beside the stream that it holds open.
  OpenCalls following_{backend_, "streams", "--max-streams"};
  OpenCalls fetching_{backend_, "streams of stored frames", "--max-streams"};
  std::atomic<int64_t> bytes_in_flight_ = 0;
  std::atomic<bool> ending_ = false;
  absl::Mutex mutex_;
  absl::flat_hash_set<Call*> calls_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_STREAMS_H_
