#include "server/jobs/watchers.h"

#include <utility>

namespace orrery::jobs {

class Watchers::Entry final : public Subscription {
 public:
  Entry(Watchers& owner, std::string id, Callbacks::iterator place)
      : owner_(owner), id_(std::move(id)), place_(place) {}

  ~Entry() override {
    Callbacks ended;  // Destroyed outside the lock, since a callback may own anything.
    const absl::MutexLock lock(&owner_.mutex_);
    const auto job = owner_.by_job_.find(id_);
    ended.splice(ended.end(), job->second, place_);
    if (job->second.empty()) owner_.by_job_.erase(job);
  }

 private:
  Watchers& owner_;
  const std::string id_;
  const Callbacks::iterator place_;
};

std::unique_ptr<Subscription> Watchers::Add(const std::string& id,
                                            std::function<void()> on_change) {
  const absl::MutexLock lock(&mutex_);
  Callbacks& callbacks = by_job_[id];
  return std::make_unique<Entry>(*this, id,
                                 callbacks.insert(callbacks.end(), std::move(on_change)));
}

void Watchers::Notify(const std::string& id) {
  const absl::MutexLock lock(&mutex_);
  if (const auto job = by_job_.find(id); job != by_job_.end()) {
    for (const auto& on_change : job->second) on_change();
  }
}

void Watchers::NotifyAll() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [id, callbacks] : by_job_) {
    for (const auto& on_change : callbacks) on_change();
  }
}

}  // namespace orrery::jobs
