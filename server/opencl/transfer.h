// Copies between host and device, on the copy queue, through pinned memory.
#ifndef ORRERY_SERVER_OPENCL_TRANSFER_H_
#define ORRERY_SERVER_OPENCL_TRANSFER_H_

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/buffer_pool.h"
#include "server/opencl/program_cache.h"

namespace orrery::opencl {

// Thread-safe. Every copy is summed on both sides, so one that a driver garbles is an error.
// Copies start `start` bytes into their buffer, and are whole 64-bit words.
class Transfer {
 public:
  // A buffer's contents at one point of the compute queue. Kernels enqueued later overlap the
  // copy, and must not write the buffer until it is done.
  struct Reading {
    Buffer source;
    size_t start = 0;
    Buffer checksum;
    cl::Event ready;
  };

  static absl::StatusOr<std::unique_ptr<Transfer>> Create(Queues& queues, BufferPool& pool,
                                                          ProgramCache& programs);

  absl::StatusOr<Reading> BeginDownload(const Buffer& source, size_t bytes, size_t start = 0);
  absl::Status EndDownload(const Reading& reading, std::span<std::byte> destination);

  // Both come after all that the compute queue holds, and return when they are done.
  absl::Status Download(const Buffer& source, std::span<std::byte> destination, size_t start = 0);
  absl::Status Upload(std::span<const std::byte> source, const Buffer& destination,
                      size_t start = 0);

 private:
  Transfer(Queues& queues, BufferPool& pool) : queues_(queues), pool_(pool) {}

  absl::StatusOr<cl::Event> Read(const Buffer& source, size_t offset, size_t bytes, std::byte* to,
                                 const cl::Event& after);
  absl::Status Verify(const Reading& reading, uint64_t checksum)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(staging_mutex_);

  Queues& queues_;
  BufferPool& pool_;
  absl::Mutex kernel_mutex_;
  cl::Kernel checksum_ ABSL_GUARDED_BY(kernel_mutex_);
  absl::Mutex staging_mutex_;
  cl::Buffer pinned_;
  // Two halves, so that the host copies one while the device fills the other.
  std::array<std::byte*, 2> staging_ ABSL_GUARDED_BY(staging_mutex_) = {};
};

template <typename Values>
std::span<const std::byte> Bytes(const Values& values) {
  return std::as_bytes(std::span(values));
}

template <typename Values>
std::span<std::byte> WritableBytes(Values& values) {
  return std::as_writable_bytes(std::span(values));
}

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_TRANSFER_H_
