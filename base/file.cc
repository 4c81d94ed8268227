#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery {

absl::Status FileError(const char* action, const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", path.string()));
}

Descriptor::~Descriptor() {
  if (value_ >= 0) close(value_);
}

absl::StatusOr<File> File::Open(const std::filesystem::path& path, int flags) {
  Descriptor descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (descriptor.get() < 0) return FileError("open", path);
  return File(std::move(descriptor), path);
}

absl::Status File::ReadAt(int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("read", path_);
    if (count == 0) {
      return absl::DataLossError(absl::StrCat(path_.string(), " ends before byte ", offset));
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Resize(int64_t size) const {
  return ftruncate(descriptor(), size) == 0 ? absl::OkStatus() : FileError("resize", path_);
}

absl::Status File::Sync() const {
  return fsync(descriptor()) == 0 ? absl::OkStatus() : FileError("sync", path_);
}

absl::StatusOr<int64_t> File::Size() const {
  struct stat info = {};
  if (fstat(descriptor(), &info) != 0) return FileError("measure", path_);
  return info.st_size;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string bytes;
  bytes.reserve(file.Size().value_or(0));
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = read(file.descriptor(), block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("read", path);
    if (count == 0) return bytes;
    bytes.append(block.data(), count);
  }
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view bytes) {
  const std::string temporary = absl::StrCat(path.string(), ".", gettid(), ".tmp");
  ASSIGN_OR_RETURN(const File file, File::Open(temporary, O_WRONLY | O_CREAT | O_TRUNC));
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  RETURN_IF_ERROR(file.WriteAt(0, bytes));
  RETURN_IF_ERROR(file.Sync());
  if (std::rename(temporary.c_str(), path.c_str()) != 0) return FileError("replace", path);
  return SyncDirectory(path.parent_path());
}

absl::Status SyncDirectory(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const File folder, File::Open(path.empty() ? "." : path, O_DIRECTORY));
  return folder.Sync();
}

absl::Status CreateDirectories(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path.empty() || std::filesystem::is_directory(path, ignored)) return absl::OkStatus();
  RETURN_IF_ERROR(CreateDirectories(path.parent_path()));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) return FileError("create", path);
  return SyncDirectory(path.parent_path());
}

}  // namespace orrery
