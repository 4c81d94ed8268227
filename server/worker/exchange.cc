#include "server/worker/exchange.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "server/physics/direct_solver.h"

namespace orrery::worker {
namespace {

constexpr size_t kSlotBytes = 256;  // Of the header, and of a desk.

enum Turn : uint32_t { kLeader, kFollower };

// std::atomic::wait does not reach across processes.
absl::Status AwaitTurn(std::atomic<uint32_t>& turn, Turn wanted, const Exchange::Idle& idle) {
  const timespec timeout = {.tv_nsec = 10'000'000};
  for (uint32_t seen = turn; seen != wanted; seen = turn) {
    syscall(SYS_futex, &turn, FUTEX_WAIT, seen, &timeout);
    if (turn != wanted) RETURN_IF_ERROR(idle());
  }
  return absl::OkStatus();
}

void PassTurn(std::atomic<uint32_t>& turn, Turn to) {
  turn = to;
  syscall(SYS_futex, &turn, FUTEX_WAKE, 1);
}

}  // namespace

struct Exchange::Header {
  physics::Gravity gravity;
  size_t softenings;
};

// All zeros at first.
struct Exchange::Desk {
  std::atomic<uint32_t> turn;
  Task task;
  Clock::time_point completed;
};

Exchange::Exchange(const protocol::Start& start)
    : count_(start.body_count()),
      sum_bytes_(
          physics::DirectSumBytes(count_, PrecisionOf(start.spec().physics(), start.body_count()))),
      masses_at_(kSlotBytes * (1 + start.team().speeds_size())),
      positions_at_(masses_at_ + 2 * count_ * sizeof(double)),
      sums_at_(positions_at_ + count_ * sizeof(physics::Vector)),
      size_(sums_at_ + sum_bytes_ * (start.team().speeds_size() - 1)) {
  static_assert(sizeof(Desk) <= kSlotBytes && sizeof(Header) <= kSlotBytes);
}

absl::StatusOr<std::unique_ptr<Exchange>> Exchange::Open(const protocol::Start& start) {
  std::unique_ptr<Exchange> exchange(new Exchange(start));
  ASSIGN_OR_RETURN(const File file, File::Open(start.team().exchange_path(), O_RDWR));
  // Reserved now: a page that cannot be had later would be a SIGBUS.
  errno = posix_fallocate(file.descriptor(), 0, static_cast<off_t>(exchange->size_));
  if (errno != 0) {
    return absl::ResourceExhaustedError(absl::StrCat(
        FileError("reserve", file.path()).message(), "; splitting this job needs ", exchange->size_,
        " bytes there (in a container, raise --shm-size), or run it on one device"));
  }
  void* memory =
      mmap(nullptr, exchange->size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return FileError("map", file.path());
  exchange->memory_ = static_cast<std::byte*>(memory);
  return exchange;
}

Exchange::~Exchange() {
  if (memory_ != nullptr) munmap(memory_, size_);
}

void Exchange::Introduce(std::span<const double> masses, const Law& law) {
  header() = {law.gravity, law.softenings.size()};
  auto* values = reinterpret_cast<double*>(memory_ + masses_at_);
  std::ranges::copy(law.softenings, std::ranges::copy(masses, values).out);
}

void Exchange::Assign(int rank, const Task& task) {
  desk(rank).task = task;
  PassTurn(desk(rank).turn, kFollower);
}

absl::StatusOr<Exchange::Clock::time_point> Exchange::AwaitCompletion(int rank, const Idle& idle) {
  RETURN_IF_ERROR(AwaitTurn(desk(rank).turn, kLeader, idle));
  return desk(rank).completed;
}

absl::StatusOr<Exchange::Task> Exchange::AwaitTask(int rank, const Idle& idle) {
  RETURN_IF_ERROR(AwaitTurn(desk(rank).turn, kFollower, idle));
  return desk(rank).task;
}

void Exchange::Complete(int rank) {
  desk(rank).completed = Clock::now();
  PassTurn(desk(rank).turn, kLeader);
}

std::span<const double> Exchange::masses() const {
  return {reinterpret_cast<const double*>(memory_ + masses_at_), count_};
}

physics::Gravity Exchange::gravity() const { return header().gravity; }

std::span<const double> Exchange::softenings() const {
  return {masses().data() + count_, header().softenings};
}

std::span<std::byte> Exchange::positions(int first) {
  return {memory_ + positions_at_ + first * sizeof(physics::Vector), memory_ + sums_at_};
}

std::span<std::byte> Exchange::sums(int rank) {
  return {memory_ + sums_at_ + (rank - 1) * sum_bytes_, sum_bytes_};
}

Exchange::Header& Exchange::header() const { return *reinterpret_cast<Header*>(memory_); }

Exchange::Desk& Exchange::desk(int rank) {
  return *reinterpret_cast<Desk*>(memory_ + kSlotBytes * (1 + rank));
}

}  // namespace orrery::worker
