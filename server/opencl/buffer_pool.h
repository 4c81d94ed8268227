// Device buffers that are used again rather than freed.
#ifndef ORRERY_SERVER_OPENCL_BUFFER_POOL_H_
#define ORRERY_SERVER_OPENCL_BUFFER_POOL_H_

#include <cstdint>
#include <deque>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/queues.h"

namespace orrery::opencl {

// Goes back to its pool when the last copy is destroyed. Commands that use it may still be queued
// then: its next owner's come after them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::shared_ptr<const cl::Buffer> memory) : memory_(std::move(memory)) {}
  explicit operator bool() const { return memory_ != nullptr; }
  const cl::Buffer& operator*() const { return *memory_; }

 private:
  std::shared_ptr<const cl::Buffer> memory_;
};

// Thread-safe. It must outlive its buffers.
class BufferPool {
 public:
  struct Statistics {
    int64_t allocations = 0;
    int64_t reuses = 0;
    int64_t bytes = 0;  // In use and idle.
  };

  explicit BufferPool(Queues& queues) : queues_(queues) {}

  // At least `bytes`, and at most 1/64 or 4 KiB more. Write it before reading it: it may hold
  // another job's data.
  absl::StatusOr<Buffer> Acquire(int64_t bytes);
  // The compute queue fills it with zeros.
  absl::StatusOr<Buffer> AcquireZeros(int64_t bytes);

  // Frees the idle buffers.
  void Trim();

  Statistics statistics() const;

 private:
  struct Block {
    cl::Buffer memory;
    int64_t bytes = 0;
  };

  absl::StatusOr<Block> Take(int64_t bytes);
  void Return(Block block);
  void FreeOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Queues& queues_;
  mutable absl::Mutex mutex_;
  std::deque<Block> idle_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
  int64_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Statistics statistics_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_BUFFER_POOL_H_
