// Removes and cuts files on a thread of its own, since freeing gigabytes can take seconds.
#ifndef ORRERY_SERVER_JOBS_JANITOR_H_
#define ORRERY_SERVER_JOBS_JANITOR_H_

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace orrery::jobs {

// A chore that fails is logged; the next start of the server finds it again. Thread-safe.
class Janitor {
 public:
  struct Chore {
    std::filesystem::path path;
    // Cuts a longer file to this length. Default: removes the file or folder.
    std::optional<int64_t> length;
  };

  Janitor() : thread_(&Janitor::Work, this) {}
  // Finishes the chores first.
  ~Janitor();

  void Add(std::vector<Chore> chores);
  // The next chore for this path is not to be done.
  void Spare(const std::filesystem::path& path);
  // Returns once the chores added so far are done.
  void Wait();

 private:
  void Work();
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::deque<Chore> chores_ ABSL_GUARDED_BY(mutex_);
  std::set<std::filesystem::path> spared_ ABSL_GUARDED_BY(mutex_);
  int64_t added_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t done_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_JANITOR_H_
