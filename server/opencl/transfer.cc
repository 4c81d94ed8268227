#include "server/opencl/transfer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/status_macros.h"

namespace orrery::opencl {
namespace {

constexpr size_t kHalfBytes = 2 << 20;
constexpr size_t kSmallBytes = 128 << 10;
constexpr size_t kSmallStagings = 8;
constexpr size_t kPinnedBytes = 2 * kHalfBytes + kSmallStagings * kSmallBytes;
constexpr size_t kLeastGroupBytes = 64 << 10;  // Of a checksum.
constexpr size_t kWord = sizeof(uint64_t);

// Copies, and returns these bytes' part of the checksum of words.cl. They lie at `offset` in their
// region.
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

// Each region of a small copy has a checksum of one word.
bool IsSmall(const std::vector<Region>& regions) {
  static_assert(kSmallBytes <= 2 * kLeastGroupBytes);
  size_t bytes = 0;
  for (const Region& region : regions) bytes += region.bytes + kWord;
  return bytes <= kSmallBytes;
}

// For a command that must wait for an event of another queue, if there is one.
std::vector<cl::Event> After(const cl::Event& event) {
  return event() == nullptr ? std::vector<cl::Event>() : std::vector{event};
}

struct Piece {
  size_t region;
  size_t offset;  // In the region.
  size_t staged;  // Its place in a half of the staging memory.
  size_t bytes;
};

// Cuts and packs the regions into loads that each fit a half.
std::vector<std::vector<Piece>> Pack(const std::vector<Region>& regions) {
  std::vector<std::vector<Piece>> loads;
  size_t used = kHalfBytes;
  for (size_t index = 0; index < regions.size(); ++index) {
    for (size_t offset = 0; offset < regions[index].bytes;) {
      if (used == kHalfBytes) loads.emplace_back();
      used %= kHalfBytes;
      const size_t bytes = std::min(kHalfBytes - used, regions[index].bytes - offset);
      loads.back().push_back({index, offset, used, bytes});
      used += bytes;
      offset += bytes;
    }
  }
  return loads;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Transfer>> Transfer::Create(Queues& queues, BufferPool& pool,
                                                           ProgramCache& programs) {
  std::unique_ptr<Transfer> transfer(new Transfer(queues, pool));
  const absl::MutexLock staging_lock(&transfer->staging_mutex_);
  const absl::MutexLock kernel_lock(&transfer->kernel_mutex_);
  ASSIGN_OR_RETURN(transfer->checksum_, programs.AcquireKernel({"words.cl"}, "checksum"));
  cl_int code = CL_SUCCESS;
  transfer->pinned_ =
      cl::Buffer(queues.context(), CL_MEM_ALLOC_HOST_PTR, kPinnedBytes, nullptr, &code);
  RETURN_IF_ERROR(Check(code, "allocate pinned memory"));
  auto* mapped = static_cast<std::byte*>(
      queues.copy().enqueueMapBuffer(transfer->pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                     kPinnedBytes, nullptr, nullptr, &code));
  RETURN_IF_ERROR(Check(code, "map pinned memory"));
  transfer->stagings_.push_back({{mapped, mapped + kHalfBytes}, false});
  for (size_t start = 2 * kHalfBytes; start < kPinnedBytes; start += kSmallBytes) {
    transfer->stagings_.push_back({{mapped + start, nullptr}, true});
  }
  for (Staging& each : transfer->stagings_) transfer->free_[each.small].push_back(&each);
  return transfer;
}

Transfer::Loan Transfer::Borrow(bool small) {
  const absl::MutexLock lock(&staging_mutex_);
  std::vector<Staging*>& free = free_[small];
  const auto has_any = +[](std::vector<Staging*>* list) { return !list->empty(); };
  staging_mutex_.Await(absl::Condition(has_any, &free));
  Loan loan(free.back(), [this](Staging* staging) {
    const absl::MutexLock lock(&staging_mutex_);
    free_[staging->small].push_back(staging);
  });
  free.pop_back();
  return loan;
}

cl::CommandQueue& Transfer::QueueOf(const Staging& staging) {
  return staging.small ? queues_.compute() : queues_.copy();
}

absl::StatusOr<Transfer::Reading> Transfer::Sum(std::vector<Region> regions, bool small) {
  const DeviceInfo& info = queues_.info();
  Reading reading = {.regions = std::move(regions)};
  ASSIGN_OR_RETURN(reading.checksums.buffer,
                   pool_.Acquire(reading.regions.size() * info.compute_units * kWord));
  const absl::MutexLock lock(&kernel_mutex_);
  for (const Region& region : reading.regions) {
    const Grid grid = {
        .groups = std::clamp<int64_t>(region.bytes / kLeastGroupBytes, 1, info.compute_units),
        .group_size = info.is_cpu ? 1 : 128};
    RETURN_IF_ERROR(queues_.Launch(checksum_, grid, *region.buffer, cl_ulong{region.start / kWord},
                                   cl_ulong{region.bytes / kWord}, *reading.checksums.buffer,
                                   static_cast<int>(reading.checksums.bytes / kWord)));
    reading.checksums.bytes += grid.groups * kWord;
  }
  if (!small) {
    ASSIGN_OR_RETURN(reading.ready, queues_.Mark());
  }
  return reading;
}

absl::StatusOr<Transfer::Reading> Transfer::BeginDownload(std::vector<Region> regions) {
  return Sum(std::move(regions), /*small=*/false);
}

absl::Status Transfer::EndDownload(const Reading& reading, const std::vector<void*>& to) {
  return Receive(*Borrow(false), reading, reading.regions, to, 0);
}

absl::Status Transfer::Download(std::vector<Region> regions, const std::vector<void*>& to) {
  const Loan staging = Borrow(IsSmall(regions));
  ASSIGN_OR_RETURN(const Reading reading, Sum(std::move(regions), staging->small));
  return Receive(*staging, reading, reading.regions, to, 0);
}

absl::Status Transfer::Upload(const std::vector<const void*>& from, std::vector<Region> regions) {
  const Loan staging = Borrow(IsSmall(regions));
  cl::CommandQueue& queue = QueueOf(*staging);
  cl::Event unused;
  if (!staging->small) {
    ASSIGN_OR_RETURN(unused, queues_.Mark());
  }
  const std::vector<cl::Event> after = After(unused);
  uint64_t checksum = 0;
  std::array<cl::Event, 2> leaving;
  size_t half = 1;
  for (const std::vector<Piece>& load : Pack(regions)) {
    half = 1 - half;
    if (leaving[half]() != nullptr) RETURN_IF_ERROR(queues_.Wait(leaving[half]));
    for (const auto& [index, offset, staged, bytes] : load) {
      std::byte* at = staging->halves[half] + staged;
      checksum +=
          CopyAndSum(static_cast<const std::byte*>(from[index]) + offset, at, offset, bytes);
      RETURN_IF_ERROR(Check(
          queue.enqueueWriteBuffer(*regions[index].buffer, CL_FALSE, regions[index].start + offset,
                                   bytes, at, &after, &leaving[half]),
          "write a buffer"));
    }
    RETURN_IF_ERROR(Check(queue.flush(), "flush a queue"));
  }
  if (!staging->small) {
    const std::vector<cl::Event> written = {leaving[half]};
    RETURN_IF_ERROR(
        Check(queues_.compute().enqueueBarrierWithWaitList(&written), "join the two queues"));
  }
  ASSIGN_OR_RETURN(const Reading reading, Sum(std::move(regions), staging->small));
  return Receive(*staging, reading, {}, {}, checksum);
}

absl::Status Transfer::Receive(const Staging& staging, const Reading& reading,
                               std::vector<Region> regions, std::vector<void*> to, uint64_t sent) {
  cl::CommandQueue& queue = QueueOf(staging);
  std::vector<uint64_t> checksums(reading.checksums.bytes / kWord);
  regions.push_back(reading.checksums);
  to.push_back(checksums.data());
  const std::vector<std::vector<Piece>> loads = Pack(regions);
  const std::vector<cl::Event> after = After(reading.ready);
  uint64_t checksum = sent;
  std::array<cl::Event, 2> arriving;
  // Each pass asks for one load, and takes in the load before it.
  for (size_t pass = 0; pass <= loads.size(); ++pass) {
    const size_t half = pass % 2;
    if (pass < loads.size()) {
      for (const auto& [index, offset, staged, bytes] : loads[pass]) {
        RETURN_IF_ERROR(Check(
            queue.enqueueReadBuffer(*regions[index].buffer, CL_FALSE, regions[index].start + offset,
                                    bytes, staging.halves[half] + staged, &after, &arriving[half]),
            "read a buffer"));
      }
      RETURN_IF_ERROR(Check(queue.flush(), "flush a queue"));
    }
    if (pass == 0) continue;
    RETURN_IF_ERROR(queues_.Wait(arriving[1 - half]));
    for (const auto& [index, offset, staged, bytes] : loads[pass - 1]) {
      const uint64_t sum = CopyAndSum(staging.halves[1 - half] + staged,
                                      static_cast<std::byte*>(to[index]) + offset, offset, bytes);
      if (index + 1 < regions.size()) checksum += sum;
    }
  }
  if (std::reduce(checksums.begin(), checksums.end()) != checksum) {
    return absl::InternalError("the device returned garbage: a copy failed its checksum");
  }
  return absl::OkStatus();
}

}  // namespace orrery::opencl
