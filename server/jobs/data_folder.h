// The folder in which a server keeps everything:
//
//   lock          held by the servers that use the folder
//   jobs.db       the store of a single server
//   store-id      or else the id of the PostgreSQL store whose volume this is
//   reserve       room set aside, and given up when the disk fills
//   jobs/ID/      a job's segments: its input, frames and checkpoint, unless the store holds them
#ifndef ORRERY_SERVER_JOBS_DATA_FOLDER_H_
#define ORRERY_SERVER_JOBS_DATA_FOLDER_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace orrery::jobs {

// Random, and safe as a file name and on a command line.
std::string NewJobId();
bool IsJobId(const std::string& text);

// The names in a folder; none if it is missing.
std::vector<std::string> ListFolder(const std::filesystem::path& path);

// Holds the lock. Thread-safe.
class DataFolder {
 public:
  // Creates the folder if it is missing. Only servers that open it as `shared` can use it together.
  static absl::StatusOr<DataFolder> Open(const std::filesystem::path& path, bool shared = false);

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path database() const { return root_ / "jobs.db"; }
  std::filesystem::path reserve() const { return root_ / "reserve"; }
  std::filesystem::path jobs() const { return root_ / "jobs"; }
  std::filesystem::path job(const std::string& id) const { return jobs() / id; }

  bool HasJobFiles() const;
  // Empty if it is no shared store's volume.
  absl::StatusOr<std::string> StoreId() const;
  absl::Status SetStoreId(const std::string& id) const;

  // Makes, syncs and removes a file among the jobs'. A full disk passes.
  absl::Status CheckWritable() const;
  // A shared store's servers must be able to write in the job folders that each other make.
  absl::Status CheckSameUser() const;

  // Boundless if the file system does not say.
  int64_t FreeBytes() const;

 private:
  DataFolder(std::filesystem::path root, File lock)
      : root_(std::move(root)), lock_(std::move(lock)) {}

  // Returns the owner that the file got, which an export can make another than the process's.
  absl::StatusOr<uint32_t> WriteProbe() const;

  std::filesystem::path root_;
  File lock_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_DATA_FOLDER_H_
