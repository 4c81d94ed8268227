// Who wants to hear of which job's changes.
#ifndef ORRERY_SERVER_JOBS_WATCHERS_H_
#define ORRERY_SERVER_JOBS_WATCHERS_H_

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "absl/container/node_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "server/jobs/job_service.h"

namespace orrery::jobs {

// Thread-safe. Callbacks run under its lock, which is how a subscription that has ended is sure to
// be called no more.
class Watchers {
 public:
  std::unique_ptr<Subscription> Add(const std::string& id, std::function<void()> on_change);
  void Notify(const std::string& id);
  void NotifyAll();

 private:
  class Entry;
  using Callbacks = std::list<std::function<void()>>;

  absl::Mutex mutex_;
  absl::node_hash_map<std::string, Callbacks> by_job_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_WATCHERS_H_
