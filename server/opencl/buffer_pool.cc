#include "server/opencl/buffer_pool.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"

namespace orrery::opencl {
namespace {

// Beside a job large enough to pass these, an allocation takes no time.
constexpr int64_t kMaxIdleBytes = 512 << 20;
constexpr size_t kMaxIdleBuffers = 4096;  // Enough for all the small jobs that run together.

int64_t SizeClass(int64_t bytes) {
  const int64_t step = std::max<int64_t>(4096, std::bit_floor<uint64_t>(bytes) / 64);
  return std::max(step, (bytes + step - 1) / step * step);
}

}  // namespace

absl::StatusOr<Buffer> BufferPool::Acquire(int64_t bytes) {
  ASSIGN_OR_RETURN(Block taken, Take(SizeClass(bytes)));
  const std::shared_ptr<Block> block(new Block(std::move(taken)), [this](Block* released) {
    Return(std::move(*std::unique_ptr<Block>(released)));
  });
  return Buffer({block, &block->memory});
}

absl::StatusOr<Buffer> BufferPool::AcquireZeros(int64_t bytes) {
  ASSIGN_OR_RETURN(Buffer buffer, Acquire(bytes));
  RETURN_IF_ERROR(queues_.Clear(*buffer, 0, SizeClass(bytes)));
  return buffer;
}

absl::StatusOr<BufferPool::Block> BufferPool::Take(int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  const auto fit = std::find_if(idle_.rbegin(), idle_.rend(),
                                [&](const Block& block) { return block.bytes == bytes; });
  if (fit != idle_.rend()) {
    Block block = std::move(*fit);
    idle_.erase(std::next(fit).base());
    idle_bytes_ -= bytes;
    ++statistics_.reuses;
    return block;
  }
  while (!idle_.empty() && statistics_.bytes + bytes > queues_.info().memory_bytes) FreeOldest();
  cl_int code = CL_SUCCESS;
  Block block = {cl::Buffer(queues_.context(), CL_MEM_READ_WRITE, bytes, nullptr, &code), bytes};
  RETURN_IF_ERROR(Check(code, "allocate a buffer"));
  RETURN_IF_ERROR(queues_.Clear(block.memory, 0, bytes));  // Drivers allocate at first use.
  ++statistics_.allocations;
  statistics_.bytes += bytes;
  return block;
}

void BufferPool::Return(Block block) {
  const absl::MutexLock lock(&mutex_);
  idle_bytes_ += block.bytes;
  idle_.push_back(std::move(block));
  while (idle_bytes_ > kMaxIdleBytes || idle_.size() > kMaxIdleBuffers) FreeOldest();
}

void BufferPool::Trim() {
  const absl::MutexLock lock(&mutex_);
  while (!idle_.empty()) FreeOldest();
}

void BufferPool::FreeOldest() {
  idle_bytes_ -= idle_.front().bytes;
  statistics_.bytes -= idle_.front().bytes;
  idle_.pop_front();
}

BufferPool::Statistics BufferPool::statistics() const {
  const absl::MutexLock lock(&mutex_);
  return statistics_;
}

}  // namespace orrery::opencl
