// Files that report every error. A full disk or quota is RESOURCE_EXHAUSTED.
#ifndef ORRERY_BASE_FILE_H_
#define ORRERY_BASE_FILE_H_

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace orrery {

// "cannot <action> <path>: <errno's text>", with the code that fits errno.
absl::Status FileError(const char* action, const std::filesystem::path& path);

// Owns a descriptor and closes it.
class Descriptor {
 public:
  explicit Descriptor(int value = -1) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor();

  int get() const { return value_; }
  // A short name for the file, even if it has no other.
  std::string alias() const { return "/proc/self/fd/" + std::to_string(value_); }

 private:
  int value_;
};

// An open file with no position of its own, so any thread may use it.
class File {
 public:
  // `flags` are open(2)'s. The descriptor closes on exec.
  static absl::StatusOr<File> Open(const std::filesystem::path& path, int flags);

  // Fills all of `bytes`; DATA_LOSS if the file ends first.
  absl::Status ReadAt(int64_t offset, std::span<char> bytes) const;
  absl::Status WriteAt(int64_t offset, std::string_view bytes) const;
  absl::Status Resize(int64_t size) const;
  absl::Status Sync() const;
  absl::StatusOr<int64_t> Size() const;

  int descriptor() const { return descriptor_.get(); }
  const std::filesystem::path& path() const { return path_; }

 private:
  File(Descriptor descriptor, std::filesystem::path path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  std::filesystem::path path_;
};

// Reads to the end, so pipes and files of /proc work too.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Writes, syncs and renames: `path` holds the old bytes or the new, never half.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view bytes);

// Makes the names in a folder durable.
absl::Status SyncDirectory(const std::filesystem::path& path);

// Makes a folder and its parents, durably. One that exists is fine.
absl::Status CreateDirectories(const std::filesystem::path& path);

}  // namespace orrery

#endif  // ORRERY_BASE_FILE_H_
