#include "server/opencl/transfer.h"

#include <algorithm>
#include <cstring>

#include "base/status_macros.h"

namespace orrery::opencl {
namespace {

constexpr size_t kHalfBytes = 2 << 20;
constexpr size_t kWord = sizeof(uint64_t);

// Copies, and returns these bytes' part of the checksum of words.cl. They lie at `offset` in the
// copy.
uint64_t CopyAndSum(const std::byte* from, std::byte* to, size_t offset, size_t bytes) {
  uint64_t sum = 0;
  uint64_t weight = 2 * (offset / kWord) + 1;
  for (size_t at = 0; at < bytes; at += kWord, weight += 2) {
    uint64_t word = 0;
    std::memcpy(&word, from + at, kWord);
    std::memcpy(to + at, &word, kWord);
    sum += word * weight;
  }
  return sum;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Transfer>> Transfer::Create(Queues& queues, BufferPool& pool,
                                                           ProgramCache& programs) {
  std::unique_ptr<Transfer> transfer(new Transfer(queues, pool));
  const absl::MutexLock staging_lock(&transfer->staging_mutex_);
  const absl::MutexLock kernel_lock(&transfer->kernel_mutex_);
  ASSIGN_OR_RETURN(transfer->checksum_, programs.MakeKernel({"words.cl"}, "checksum"));
  cl_int code = CL_SUCCESS;
  transfer->pinned_ =
      cl::Buffer(queues.context(), CL_MEM_ALLOC_HOST_PTR, 2 * kHalfBytes, nullptr, &code);
  RETURN_IF_ERROR(Check(code, "allocate pinned memory"));
  auto* mapped = static_cast<std::byte*>(
      queues.copy().enqueueMapBuffer(transfer->pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                     2 * kHalfBytes, nullptr, nullptr, &code));
  RETURN_IF_ERROR(Check(code, "map pinned memory"));
  transfer->staging_ = {mapped, mapped + kHalfBytes};
  return transfer;
}

absl::StatusOr<Transfer::Reading> Transfer::BeginDownload(const Buffer& source, size_t bytes,
                                                          size_t start) {
  Reading reading = {.source = source, .start = start};
  ASSIGN_OR_RETURN(reading.checksum, pool_.Acquire(kWord));
  const DeviceInfo& info = queues_.info();
  const Grid grid = {.groups = std::clamp<int64_t>(bytes >> 16, 1, info.compute_units),
                     .group_size = info.is_cpu ? 1 : 128};
  const absl::MutexLock lock(&kernel_mutex_);
  RETURN_IF_ERROR(queues_.Launch(checksum_, grid, *source, cl_ulong{start / kWord},
                                 cl_ulong{bytes / kWord}, *reading.checksum));
  ASSIGN_OR_RETURN(reading.ready, queues_.Mark());
  return reading;
}

absl::Status Transfer::EndDownload(const Reading& reading, std::span<std::byte> destination) {
  const absl::MutexLock lock(&staging_mutex_);
  uint64_t checksum = 0;
  cl::Event arriving;
  // Each pass asks for one piece, and takes in the piece before it.
  for (size_t offset = 0; offset < destination.size() + kHalfBytes; offset += kHalfBytes) {
    const size_t half = offset / kHalfBytes % 2;
    const cl::Event previous = arriving;
    if (offset < destination.size()) {
      const size_t bytes = std::min(kHalfBytes, destination.size() - offset);
      ASSIGN_OR_RETURN(arriving, Read(reading.source, reading.start + offset, bytes, staging_[half],
                                      reading.ready));
    }
    if (offset > 0) {
      const size_t start = offset - kHalfBytes;
      RETURN_IF_ERROR(queues_.Wait(previous));
      checksum += CopyAndSum(staging_[1 - half], destination.data() + start, start,
                             std::min(kHalfBytes, destination.size() - start));
    }
  }
  return Verify(reading, checksum);
}

absl::Status Transfer::Download(const Buffer& source, std::span<std::byte> destination,
                                size_t start) {
  ASSIGN_OR_RETURN(const Reading reading, BeginDownload(source, destination.size(), start));
  return EndDownload(reading, destination);
}

absl::Status Transfer::Upload(std::span<const std::byte> source, const Buffer& destination,
                              size_t start) {
  const absl::MutexLock lock(&staging_mutex_);
  ASSIGN_OR_RETURN(const cl::Event unused, queues_.Mark());
  const std::vector<cl::Event> after = {unused};
  uint64_t checksum = 0;
  std::array<cl::Event, 2> leaving;
  for (size_t offset = 0; offset < source.size(); offset += kHalfBytes) {
    const size_t half = offset / kHalfBytes % 2;
    const size_t bytes = std::min(kHalfBytes, source.size() - offset);
    if (leaving[half]() != nullptr) RETURN_IF_ERROR(queues_.Wait(leaving[half]));
    checksum += CopyAndSum(source.data() + offset, staging_[half], offset, bytes);
    RETURN_IF_ERROR(
        Check(queues_.copy().enqueueWriteBuffer(*destination, CL_FALSE, start + offset, bytes,
                                                staging_[half], &after, &leaving[half]),
              "write a buffer"));
    RETURN_IF_ERROR(Check(queues_.copy().flush(), "flush the copy queue"));
  }
  for (const cl::Event& event : leaving) {
    if (event() != nullptr) RETURN_IF_ERROR(queues_.Wait(event));
  }
  ASSIGN_OR_RETURN(const Reading reading, BeginDownload(destination, source.size(), start));
  return Verify(reading, checksum);
}

absl::StatusOr<cl::Event> Transfer::Read(const Buffer& source, size_t offset, size_t bytes,
                                         std::byte* to, const cl::Event& after) {
  const std::vector<cl::Event> wait_list = {after};
  cl::Event event;
  RETURN_IF_ERROR(Check(
      queues_.copy().enqueueReadBuffer(*source, CL_FALSE, offset, bytes, to, &wait_list, &event),
      "read a buffer"));
  RETURN_IF_ERROR(Check(queues_.copy().flush(), "flush the copy queue"));
  return event;
}

absl::Status Transfer::Verify(const Reading& reading, uint64_t checksum) {
  ASSIGN_OR_RETURN(const cl::Event event,
                   Read(reading.checksum, 0, kWord, staging_[0], reading.ready));
  RETURN_IF_ERROR(queues_.Wait(event));
  if (std::memcmp(staging_[0], &checksum, kWord) != 0) {
    return absl::InternalError("the device returned garbage: a copy failed its checksum");
  }
  return absl::OkStatus();
}

}  // namespace orrery::opencl
