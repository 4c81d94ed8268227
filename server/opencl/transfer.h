// Copies between host and device, through pinned memory. Large ones take turns on the copy queue.
// Small ones cost more in waits than in bytes, so several at once stay on the compute queue.
#ifndef ORRERY_SERVER_OPENCL_TRANSFER_H_
#define ORRERY_SERVER_OPENCL_TRANSFER_H_

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/buffer_pool.h"
#include "server/opencl/program_cache.h"

namespace orrery::opencl {

// Part of a buffer, in whole 64-bit words; never empty.
struct Region {
  Buffer buffer;
  size_t bytes = 0;
  size_t start = 0;
};

// Thread-safe. Every copy is summed on both sides, so one that a driver garbles is an error. Small
// regions that are copied together share one wait. Host memory is given as one pointer a region.
class Transfer {
 public:
  // Regions as they are at one point of the compute queue. Kernels enqueued later overlap the copy,
  // and must not write the regions until it is done.
  struct Reading {
    std::vector<Region> regions;
    Region checksums;
    cl::Event ready;
  };

  static absl::StatusOr<std::unique_ptr<Transfer>> Create(Queues& queues, BufferPool& pool,
                                                          ProgramCache& programs);

  absl::StatusOr<Reading> BeginDownload(std::vector<Region> regions);
  absl::Status EndDownload(const Reading& reading, const std::vector<void*>& to);

  // These come after all that the compute queue holds, and return when they are done.
  absl::Status Download(std::vector<Region> regions, const std::vector<void*>& to);
  absl::Status Upload(const std::vector<const void*>& from, std::vector<Region> regions);

  absl::Status Download(const Buffer& from, std::span<std::byte> to, size_t start = 0) {
    return Download({{from, to.size(), start}}, {to.data()});
  }
  absl::Status Upload(std::span<const std::byte> from, const Buffer& to, size_t start = 0) {
    return Upload({from.data()}, {{to, from.size(), start}});
  }

 private:
  // Pinned memory that one copy has to itself, and the queue that goes with it.
  struct Staging {
    // The host copies one while the device fills the other. A small copy needs only the first.
    std::array<std::byte*, 2> halves;
    bool small;
  };
  using Loan = std::unique_ptr<Staging, std::function<void(Staging*)>>;

  Transfer(Queues& queues, BufferPool& pool) : queues_(queues), pool_(pool) {}

  // Waits until one is free.
  Loan Borrow(bool small);
  cl::CommandQueue& QueueOf(const Staging& staging);
  // Enqueues the checksums, and leaves `ready` null for a small copy, which stays on their queue.
  absl::StatusOr<Reading> Sum(std::vector<Region> regions, bool small);
  // Reads the regions and the reading's checksums. `sent` is the checksum of what else those cover.
  absl::Status Receive(const Staging& staging, const Reading& reading, std::vector<Region> regions,
                       std::vector<void*> to, uint64_t sent);

  Queues& queues_;
  BufferPool& pool_;
  absl::Mutex kernel_mutex_;
  Kernel checksum_ ABSL_GUARDED_BY(kernel_mutex_);
  cl::Buffer pinned_;
  std::vector<Staging> stagings_;
  absl::Mutex staging_mutex_;
  std::array<std::vector<Staging*>, 2> free_ ABSL_GUARDED_BY(staging_mutex_);  // Large, and small.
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
