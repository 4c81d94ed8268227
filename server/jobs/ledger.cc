#include "server/jobs/ledger.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/jobs/life_cycle.h"

namespace orrery::jobs {
namespace {

// Whether nothing in a folder has changed for so long that no upload can still be writing there.
bool IsForsaken(const std::filesystem::path& folder) {
  const auto cutoff = std::filesystem::file_time_type::clock::now() - std::chrono::hours(24);
  const auto old = [&](const std::string& name) {
    std::error_code error;
    return std::filesystem::last_write_time(folder / name, error) < cutoff && !error;
  };
  return old(".") && std::ranges::all_of(ListFolder(folder), old);
}

// The attempt that wrote a file, such as 3 for frames-3.log; 0 for an input.
int AttemptOf(const std::string& name) {
  const std::vector<std::string> parts = absl::StrSplit(name, absl::ByAnyChar("-."));
  int attempt = 0;
  return parts.size() > 1 && absl::SimpleAtoi(parts[1], &attempt) ? attempt : 0;
}

}  // namespace

Ledger::Ledger(std::unique_ptr<Store> store, const DataFolder& folder, Janitor& janitor,
               Watchers& watchers, metrics::Metrics& metrics)
    : store_(std::move(store)),
      shared_(dynamic_cast<PostgresStore*>(store_.get())),
      folder_(folder),
      janitor_(janitor),
      watchers_(watchers),
      metrics_(metrics) {}

void Ledger::Add(const Record& record, const Origin& origin) {
  store_->Insert(record);
  store_->SetOrigin(record.job().id(), origin);
  metrics_.JobSubmitted();
  counts_changed_ = true;
}

void Ledger::Save(const Record& record) {
  store_->Update(record);
  Announce(record.job().id());
}

absl::Status Ledger::SaveAs(Record& record, v1::JobState state, const std::string& reason) {
  const v1::Job& job = record.job();
  const bool had_started = job.has_start_time();
  RETURN_IF_ERROR(Move(record, state, reason, absl::Now()));
  if (job.has_start_time() && !had_started) {
    metrics_.JobStarted(ToTime(job.start_time()) - ToTime(job.create_time()));
  }
  if (state == v1::JOB_STATE_SUCCEEDED && WroteOnlyFrames(record)) tidy_.insert(job.id());
  if (IsFinal(state)) {
    store_->RemoveOrigin(job.id());
    metrics_.JobEnded(job);
  }
  if (state == v1::JOB_STATE_FAILED) {
    LogInfo("job failed",
            {{"job", job.id()}, {"user", job.user()}, {"cause", job.failure().message()}});
  }
  Save(record);
  counts_changed_ = true;
  return absl::OkStatus();
}

void Ledger::Publish(const protocol::JobUpdate& update) {
  for (const protocol::StoredFrame& frame : update.frames()) {
    store_->AddFrame(update.job_id(), frame);
    metrics_.FramesStored(1, frame.bodies().length());
  }
  if (update.has_checkpoint()) {
    ReplaceCheckpoint(update.job_id(), &update.checkpoint());
    metrics_.CheckpointStored(update.checkpoint().bodies().length());
  }
}

bool Ledger::DiscardCheckpoint(const std::string& id) { return ReplaceCheckpoint(id, nullptr); }

bool Ledger::ReplaceCheckpoint(const std::string& id, const protocol::Checkpoint* checkpoint) {
  // An origin that cannot be read fails the job at its next start, if it needs one.
  std::optional<Origin> origin = store_->FindOrigin(id).value_or(std::nullopt);
  if (!origin) return false;
  const bool had_one = origin->has_checkpoint();
  const std::string old_segment = origin->checkpoint().bodies().segment();
  origin->clear_checkpoint();
  if (checkpoint != nullptr) *origin->mutable_checkpoint() = *checkpoint;
  store_->SetOrigin(id, *origin);
  if (!old_segment.empty() && old_segment != origin->checkpoint().bodies().segment()) {
    chores_.push_back({folder_.job(id) / old_segment});
  }
  return had_one;
}

void Ledger::Remove(const std::string& id) {
  store_->Remove(id);
  chores_.push_back({folder_.job(id)});
  Announce(id);
  counts_changed_ = true;
}

bool Ledger::WroteOnlyFrames(const Record& record) {
  if (record.attempt() < 2) return false;
  const auto origin = store_->FindOrigin(record.job().id()).value_or(std::nullopt);
  return origin && !origin->has_checkpoint() &&
         AttemptOf(origin->leg().bodies().segment()) == record.attempt() - 1;
}

void Ledger::Tidy(const std::string& id) {
  if (tidy_.erase(id) > 0) return;
  std::error_code ignored;
  if (!std::filesystem::exists(folder_.job(id), ignored)) return;
  if (const absl::Status status = FindLeftovers(id, ListFolder(folder_.job(id))); !status.ok()) {
    LogWarning("cannot tidy a job's files", {{"job", id}, {"cause", status}});
  }
}

void Ledger::TidyAll() {
  for (const std::string& name : ListFolder(folder_.jobs())) {
    if (IsJobId(name)) Tidy(name);
  }
}

void Ledger::TidyIfUnused(const std::string& id) {
  if (!shared_->Lock(id).value_or(std::nullopt)) {
    const absl::StatusOr<std::optional<Record>> found = store_->Find(id);
    if (!found.ok() || found->has_value() || !IsForsaken(folder_.job(id))) return;
  }
  store_->Touch();  // So that the commit looks for a backup.
  Tidy(id);
}

absl::Status Ledger::FindLeftovers(const std::string& id, const std::vector<std::string>& names) {
  const std::filesystem::path folder = folder_.job(id);
  ASSIGN_OR_RETURN(const std::optional<Record> record, store_->Find(id));
  if (!record) {
    chores_.push_back({folder});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto lengths, store_->Segments(id));
  ASSIGN_OR_RETURN(const std::optional<Origin> origin, store_->FindOrigin(id));
  for (const std::string& name : names) {
    // A restored volume can be ahead of its database, and those names will be used again.
    if (shared_ != nullptr && AttemptOf(name) > record->attempt()) continue;
    if (const auto published = lengths.find(name); published != lengths.end()) {
      chores_.push_back({folder / name, published->second});
    } else if (!origin || (name != origin->leg().bodies().segment() &&
                           name != origin->checkpoint().bodies().segment())) {
      chores_.push_back({folder / name});
    }
  }
  return absl::OkStatus();
}

void Ledger::CountJobs(bool here) {
  absl::StatusOr<Tallies> tallies = here ? store_->CountJobs("") : Tallies();
  if (!tallies.ok()) return;
  for (const auto& states : {kUnfinishedStates, kFinalStates}) {
    for (const v1::JobState state : states) metrics_.SetJobs(state, (*tallies)[state].jobs);
  }
}

absl::Status Ledger::Commit() {
  absl::Status status = store_->Commit();
  if (!status.ok()) tidy_.clear();
  std::vector<Janitor::Chore> chores = std::exchange(chores_, {});
  if (status.ok()) std::ranges::move(chores, std::back_inserter(after_backup_));
  if (!after_backup_.empty() && (shared_ == nullptr || !shared_->backup_under_way())) {
    janitor_.Add(std::exchange(after_backup_, {}));
  }
  if (std::exchange(counts_changed_, false) && shared_ == nullptr) CountJobs(true);
  for (const std::string& id : std::exchange(changed_, {})) watchers_.Notify(id);
  if (std::exchange(all_changed_, false)) watchers_.NotifyAll();
  return status;
}

}  // namespace orrery::jobs
