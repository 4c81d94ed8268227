#include "server/jobs/janitor.h"

#include <utility>

#include "base/log.h"

namespace orrery::jobs {
namespace {

void Do(const Janitor::Chore& chore) {
  std::error_code error;
  if (!chore.length) {
    std::filesystem::remove_all(chore.path, error);
  } else if (const auto size = std::filesystem::file_size(chore.path, error);
             !error && std::cmp_greater(size, *chore.length)) {
    std::filesystem::resize_file(chore.path, *chore.length, error);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    LogWarning("cannot tidy a file", {{"path", chore.path.string()}, {"cause", error.message()}});
  }
}

}  // namespace

Janitor::~Janitor() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  thread_.join();
}

void Janitor::Add(std::vector<Chore> chores) {
  const absl::MutexLock lock(&mutex_);
  for (Chore& chore : chores) {
    if (spared_.erase(chore.path) > 0) continue;
    chores_.push_back(std::move(chore));
    ++added_;
  }
}

void Janitor::Spare(const std::filesystem::path& path) {
  const absl::MutexLock lock(&mutex_);
  spared_.insert(path);
}

void Janitor::Wait() {
  const absl::MutexLock lock(&mutex_);
  const auto finished = [this, target = added_] { return done_ >= target; };
  mutex_.Await(absl::Condition(&finished));
}

bool Janitor::HasWork() const { return stopping_ || !chores_.empty(); }

void Janitor::Work() {
  while (true) {
    Chore chore;
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(this, &Janitor::HasWork));
      if (chores_.empty()) return;
      chore = std::move(chores_.front());
      chores_.pop_front();
    }
    Do(chore);
    const absl::MutexLock lock(&mutex_);
    ++done_;
  }
}

}  // namespace orrery::jobs
