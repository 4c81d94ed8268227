#include "server/jobs/upload.h"

#include <fcntl.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "server/framelog/writer.h"
#include "server/jobs/admission.h"

namespace orrery::jobs {
namespace {

// About 15 MB.
constexpr int64_t kSyncBehindBodies = 16 * kChunkBodies;

class Upload final : public Submission {
 public:
  Upload(Record record, const Options& options, const DataFolder& folder, Janitor& janitor,
         Accept accept)
      : record_(std::move(record)),
        options_(options),
        folder_(folder),
        janitor_(janitor),
        accept_(std::move(accept)),
        expected_(job().spec().has_model() ? 0 : job().body_count()),
        in_file_(!framelog::FitsInline(expected_, 1)) {
    if (in_file_) writer_ = framelog::Writer(InputPath());
  }

  ~Upload() override {
    if (in_file_ && !accepted_) janitor_.Add({{folder_.job(job().id())}});
  }

  bool repeated() const override { return false; }

  absl::Status Append(const v1::Bodies& chunk) override {
    const int64_t count = chunk.mass().shape().empty() ? 0 : chunk.mass().shape(0);
    if (count > expected_ - received_) {
      return absl::InvalidArgumentError(
          absl::StrCat("body_count: more than the ", expected_, " bodies announced were sent"));
    }
    if (in_file_) {  // Others may be filling the disk too.
      RETURN_IF_ERROR(CheckDisk(framelog::SetBytes(expected_ - received_, false),
                                folder_.FreeBytes(), options_));
    }
    RETURN_IF_ERROR(writer_.Append(chunk));
    received_ += count;
    const bool due = in_file_ && received_ < expected_ && received_ % kSyncBehindBodies == 0;
    return due ? SyncBehind() : absl::OkStatus();
  }

  absl::StatusOr<v1::Job> Commit() override {
    if (received_ != expected_) {
      return absl::InvalidArgumentError(absl::StrCat("body_count: the upload ended after ",
                                                     received_, " of ", expected_, " bodies"));
    }
    Origin origin;
    origin.mutable_leg()->set_frames(job().spec().output().frames());
    if (expected_ > 0) *origin.mutable_leg()->mutable_bodies() = writer_.EndSet();
    RETURN_IF_ERROR(writer_.Sync());
    RETURN_IF_ERROR(AwaitSync());
    record_.set_input_bytes(origin.leg().bodies().length());
    absl::StatusOr<v1::Job> stored = accept_(record_, origin);
    accepted_ = stored.ok() && stored->id() == job().id();
    return stored;
  }

 private:
  const v1::Job& job() const { return record_.job(); }
  std::filesystem::path InputPath() const { return folder_.job(job().id()) / "input"; }

  // Keeps the disk at work while the rest arrives; else it would start only at Commit(). It takes
  // whole syncs: writing behind would only move the wait into the disk's own cache.
  absl::Status SyncBehind() {
    if (sync_.valid() && sync_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(AwaitSync());
    ASSIGN_OR_RETURN(File file, File::Open(InputPath(), O_WRONLY));
    sync_ = std::async([file = std::move(file)] { return file.Sync(); });
    return absl::OkStatus();
  }
  absl::Status AwaitSync() { return sync_.valid() ? sync_.get() : absl::OkStatus(); }

  Record record_;
  const Options& options_;
  const DataFolder& folder_;
  Janitor& janitor_;
  const Accept accept_;
  const int64_t expected_;
  const bool in_file_;
  framelog::Writer writer_;
  std::future<absl::Status> sync_;
  int64_t received_ = 0;
  bool accepted_ = false;
};

class Repeated final : public Submission {
 public:
  explicit Repeated(v1::Job job) : job_(std::move(job)) {}
  bool repeated() const override { return true; }
  absl::Status Append(const v1::Bodies& /*chunk*/) override { return absl::OkStatus(); }
  absl::StatusOr<v1::Job> Commit() override { return job_; }

 private:
  const v1::Job job_;
};

}  // namespace

std::unique_ptr<Submission> BeginUpload(Record record, const Options& options,
                                        const DataFolder& folder, Janitor& janitor, Accept accept) {
  return std::make_unique<Upload>(std::move(record), options, folder, janitor, std::move(accept));
}

std::unique_ptr<Submission> Repeat(v1::Job job) {
  return std::make_unique<Repeated>(std::move(job));
}

}  // namespace orrery::jobs
