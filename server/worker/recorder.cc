#include "server/worker/recorder.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/protocol/footprint.h"

namespace orrery::worker {
namespace {

// A job shorter than this is reported once, whole.
constexpr absl::Duration kLinger = absl::Milliseconds(20);
constexpr absl::Duration kPatience = absl::Milliseconds(50);
constexpr int64_t kQueueBytes = 32 << 20;
constexpr int64_t kMaxQueued = 1024;

framelog::Writer MakeWriter(const protocol::Start& start, int64_t sets, const std::string& name) {
  if (protocol::StoresInline(start.spec(), start.body_count(), sets)) return {};
  return framelog::Writer(std::filesystem::path(start.job_dir()) / name);
}

}  // namespace

Recorder::Recorder(const protocol::Start& start, Hooks hooks)
    : start_(start),
      hooks_(std::move(hooks)),
      snapshot_bytes_(start.body_count() * 2 * static_cast<int64_t>(sizeof(physics::Vector))),
      capacity_(std::clamp<int64_t>(kQueueBytes / snapshot_bytes_, 2, kMaxQueued)),
      frames_(MakeWriter(start, start.leg().frames() + 1,
                         absl::StrCat("frames-", start.attempt(), ".log"))),
      thread_(&Recorder::Work, this) {}

protocol::JobUpdate Recorder::Close() {
  {
    const absl::MutexLock lock(&mutex_);
    abandoned_ = true;
  }
  if (thread_.joinable()) thread_.join();
  return TakeNews();
}

Snapshot Recorder::Spare() {
  const absl::MutexLock lock(&mutex_);
  if (spares_.empty()) return {};
  Snapshot spare = std::move(spares_.back());
  spares_.pop_back();
  return spare;
}

void Recorder::Add(Snapshot snapshot) {
  const absl::MutexLock lock(&mutex_);
  queue_.push_back(std::move(snapshot));
}

void Recorder::Note(const protocol::JobUpdate& news) {
  const absl::MutexLock lock(&mutex_);
  if (!news_) news_.emplace();
  if (news.has_progress()) news_->clear_progress();
  if (!news.shares().empty()) news_->clear_shares();
  news_->MergeFrom(news);
}

absl::Status Recorder::Await(Goal goal) {
  const absl::MutexLock lock(&mutex_);
  if (goal == Goal::kAllStored) draining_ = true;
  const auto settled = [&] {
    return !status_.ok() || queue_.size() < (goal == Goal::kRoom ? capacity_ : 1);
  };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&settled), kPatience)) {
    return absl::UnavailableError("still writing");
  }
  return status_;
}

protocol::JobUpdate Recorder::TakeNews() {
  const absl::MutexLock lock(&mutex_);
  draining_ = false;
  return std::exchange(news_, std::nullopt).value_or(protocol::JobUpdate());
}

bool Recorder::HasRoom() const {
  const absl::MutexLock lock(&mutex_);
  return queue_.size() < capacity_;
}

std::optional<protocol::Checkpoint> Recorder::latest_checkpoint() const {
  const absl::MutexLock lock(&mutex_);
  return latest_checkpoint_;
}

absl::Status Recorder::status() const {
  const absl::MutexLock lock(&mutex_);
  return status_;
}

void Recorder::Retry() {
  const absl::MutexLock lock(&mutex_);
  status_ = absl::OkStatus();
}

int64_t Recorder::bytes() const {
  const absl::MutexLock lock(&mutex_);
  return snapshot_bytes_ * (std::ssize(queue_) + std::ssize(spares_));
}

bool Recorder::HasWork() const {
  return abandoned_ || (!queue_.empty() && status_.ok()) || (news_ && !draining_);
}

void Recorder::Work() {
  const absl::MutexLock lock(&mutex_);
  const auto urgent = [&] { return abandoned_ || draining_ || 2 * queue_.size() >= capacity_; };
  while (true) {
    mutex_.Await(absl::Condition(this, &Recorder::HasWork));
    mutex_.AwaitWithTimeout(absl::Condition(&urgent), kLinger);
    if (abandoned_) return;

    if (!queue_.empty() && status_.ok()) {
      std::vector<const Snapshot*> batch;
      for (const Snapshot& snapshot : queue_) batch.push_back(&snapshot);
      mutex_.Unlock();
      const absl::StatusOr<protocol::JobUpdate> stored = Store(batch);
      mutex_.Lock();
      status_ = stored.status();
      if (!stored.ok()) continue;
      if (!news_) news_.emplace();
      if (stored->has_checkpoint()) {
        news_->clear_checkpoint();
        latest_checkpoint_ = stored->checkpoint();
      }
      news_->MergeFrom(*stored);
      for (size_t done = 0; done < batch.size(); ++done) {
        spares_.push_back({.motion = std::move(queue_.front().motion)});
        queue_.pop_front();
      }
    }
    // Under the lock, so that nothing that the job's thread reports can overtake it.
    if (news_ && !draining_) hooks_.report(*std::exchange(news_, std::nullopt));
  }
}

absl::StatusOr<protocol::JobUpdate> Recorder::Store(const std::vector<const Snapshot*>& batch) {
  const auto between = [&] {
    hooks_.tick();
    return abandoned_ ? absl::CancelledError() : absl::OkStatus();
  };
  const auto write = [&](const Snapshot& snapshot, framelog::Writer& writer) {
    if (!snapshot.integrator_state.empty()) {
      return WriteBytes(snapshot.integrator_state, between, writer);
    }
    return WriteBodies(*snapshot.identities, snapshot.motion, snapshot.field, between, writer);
  };
  protocol::JobUpdate update;
  const Snapshot* checkpoint = nullptr;  // Only the latest is worth writing.
  for (const Snapshot* snapshot : batch) {
    if (!snapshot->frame) {
      checkpoint = snapshot;
      continue;
    }
    protocol::StoredFrame& frame = *update.add_frames();
    *frame.mutable_frame() = *snapshot->frame;
    if (snapshot->halt) *frame.mutable_halt() = *snapshot->halt;
    for (const v1::StreamFramesResponse& item : snapshot->items) {
      RETURN_IF_ERROR(between());
      RETURN_IF_ERROR(frames_.Append(item));
    }
    if (!snapshot->items.empty()) *frame.mutable_items() = frames_.EndSet();
    ASSIGN_OR_RETURN(*frame.mutable_bodies(), write(*snapshot, frames_));
  }
  if (!update.frames().empty()) RETURN_IF_ERROR(frames_.Sync());

  if (checkpoint != nullptr) {
    framelog::Writer writer = MakeWriter(
        start_, 1, absl::StrCat("checkpoint-", start_.attempt(), "-", checkpoints_, ".log"));
    *update.mutable_checkpoint() = checkpoint->checkpoint;
    ASSIGN_OR_RETURN(*update.mutable_checkpoint()->mutable_bodies(), write(*checkpoint, writer));
    RETURN_IF_ERROR(writer.Sync());
    ++checkpoints_;
  }
  return update;
}

}  // namespace orrery::worker
