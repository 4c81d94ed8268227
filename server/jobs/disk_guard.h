// Says when the disk is too full for jobs to run, or takes no writes.
#ifndef ORRERY_SERVER_JOBS_DISK_GUARD_H_
#define ORRERY_SERVER_JOBS_DISK_GUARD_H_

#include <cstdint>

#include "absl/time/time.h"
#include "server/jobs/data_folder.h"

namespace orrery::jobs {

// Keeps the reserve file while there is room. Giving it up lets the store go on recording, and lets
// users delete jobs, on a disk that something else has filled. The disk counts as full until the
// reserve fits again above the limit, so work does not flicker at the edge. Not thread-safe.
class DiskGuard {
 public:
  DiskGuard(const DataFolder& folder, int64_t min_free_bytes);

  // Measures the disk. Call it several times a second.
  void Check(absl::Time now);
  // A write found no room, which a quota can cause on a disk that looks empty.
  void NoteFull(absl::Time now);

  // A job's file has failed. Returns whether the whole folder takes no writes; fault() then says
  // why, until Check finds it mended.
  bool NoteFailure(absl::Time now);

  bool full() const { return full_; }
  const absl::Status& fault() const { return fault_; }

 private:
  bool MakeReserve() const;

  const DataFolder& folder_;
  const int64_t min_free_bytes_;
  bool full_ = false;
  absl::Time next_try_ = absl::InfinitePast();
  absl::Status fault_;
  absl::Time next_probe_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_DISK_GUARD_H_
