// How many long calls are open, here and on the other servers of a store.
#ifndef ORRERY_SERVER_JOBS_CALL_COUNTS_H_
#define ORRERY_SERVER_JOBS_CALL_COUNTS_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"

namespace orrery::jobs {

// A key names a user and a kind of call. The others' counts are a moment old. Thread-safe.
class CallCounts {
 public:
  using Counts = absl::flat_hash_map<std::string, int64_t>;

  // False if `limit` are open already; 0 is no limit. Call Close once for each success.
  bool Open(const std::string& key, int64_t limit) {
    const absl::MutexLock lock(&mutex_);
    if (limit > 0 && CountIn(own_, key) + CountIn(elsewhere_, key) >= limit) return false;
    ++own_[key];
    return true;
  }
  void Close(const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    if (--own_[key] == 0) own_.erase(key);
  }

  Counts Own() {
    const absl::MutexLock lock(&mutex_);
    return own_;
  }
  void SetElsewhere(Counts counts) {
    const absl::MutexLock lock(&mutex_);
    elsewhere_ = std::move(counts);
  }

 private:
  static int64_t CountIn(const Counts& counts, const std::string& key) {
    const auto found = counts.find(key);
    return found == counts.end() ? 0 : found->second;
  }

  absl::Mutex mutex_;
  Counts own_ ABSL_GUARDED_BY(mutex_);
  Counts elsewhere_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_CALL_COUNTS_H_
