#include "server/jobs/disk_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/log.h"

namespace orrery::jobs {
namespace {

// Twice what SQLite lets its log grow to before it folds it into the database.
constexpr int64_t kReserveBytes = 8 << 20;
// Whatever the limit is, the store needs some room.
constexpr int64_t kLeastFreeBytes = 1 << 20;
constexpr absl::Duration kRetryInterval = absl::Seconds(1);

}  // namespace

DiskGuard::DiskGuard(const DataFolder& folder, int64_t min_free_bytes)
    : folder_(folder), min_free_bytes_(std::max(min_free_bytes, kLeastFreeBytes)) {
  if (!MakeReserve()) NoteFull(absl::InfinitePast());
}

void DiskGuard::Check(absl::Time now) {
  if (!fault_.ok() && now >= next_probe_ && !NoteFailure(now)) {
    LogInfo("the data folder takes writes again");
  }
  const int64_t spare = folder_.FreeBytes() - min_free_bytes_;
  if (!full_) {
    if (spare < 0) NoteFull(now);
  } else if (now >= next_try_ && spare >= kReserveBytes + kLeastFreeBytes) {
    if (MakeReserve()) {
      full_ = false;
      LogInfo("the disk has room again");
    } else {
      NoteFull(now);
    }
  }
}

void DiskGuard::NoteFull(absl::Time now) {
  if (!full_) {
    LogError("the disk is full, so jobs wait; delete old jobs or free some space",
             {{"path", folder_.root().string()},
              {"free_bytes", folder_.FreeBytes()},
              {"min_free_bytes", min_free_bytes_}});
  }
  unlink(folder_.reserve().c_str());
  full_ = true;
  next_try_ = now + kRetryInterval;
}

bool DiskGuard::NoteFailure(absl::Time now) {
  const absl::Status before = std::exchange(fault_, folder_.CheckWritable());
  if (before.ok() && !fault_.ok()) {
    LogError("the data folder takes no writes, so no job runs here", {{"cause", fault_}});
  }
  next_probe_ = now + kRetryInterval;
  return !fault_.ok();
}

bool DiskGuard::MakeReserve() const {
  const absl::StatusOr<File> file = File::Open(folder_.reserve(), O_RDWR | O_CREAT);
  if (!file.ok()) return false;
  const int error = posix_fallocate(file->descriptor(), 0, kReserveBytes);
  return error != ENOSPC && error != EDQUOT;
}

}  // namespace orrery::jobs
