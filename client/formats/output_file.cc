#include "client/formats/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::formats {
namespace {

namespace fs = std::filesystem;

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path FollowLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

}  // namespace

bool OutputFile::IsStandardOutput(const std::string& path) {
  return path == "-" || path == "/dev/stdout";
}

bool OutputFile::IsStream(const std::string& path) {
  std::error_code ignored;
  return IsStandardOutput(path) || fs::is_other(path, ignored);
}

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  std::unique_ptr<OutputFile> file(new OutputFile);
  file->name_ = path;
  if (IsStream(path)) {
    file->descriptor_ =
        Descriptor(IsStandardOutput(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file->descriptor_.get() < 0) return FileError("write", path);
    return file;
  }

  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat("cannot write ", path, ": it is a folder"));
  }
  if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT) return FileError("write", path);

  file->target_ = FollowLinks(path);
  const fs::path folder = file->target_.has_parent_path() ? file->target_.parent_path() : ".";
  file->temporary_ = folder / absl::StrCat(".orrery-", std::random_device()(), ".tmp");
  int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    descriptor = open(file->temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0) return FileError("write", path);
    file->temporary_exists_ = true;
  }
  file->descriptor_ = Descriptor(descriptor);
  if (exists) fchmod(descriptor, old.st_mode & 0777);  // Some file systems have no modes.
  return file;
}

absl::Status OutputFile::Check(const std::string& path) {
  // Opening a pipe would wait for its reader, and closing it would end the reader's input.
  return IsStream(path) ? absl::OkStatus() : Create(path).status();
}

absl::Status OutputFile::Replace(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const auto file, Create(path));
  RETURN_IF_ERROR(file->Write(bytes));
  return file->Commit();
}

OutputFile::~OutputFile() {
  if (temporary_exists_) unlink(temporary_.c_str());
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("write", name_);
    bytes.remove_prefix(count);
    CountWritten(count);
  }
  return absl::OkStatus();
}

void OutputFile::CountWritten(int64_t bytes) {
  constexpr int64_t kFlushBytes = 8 << 20;
  unflushed_ += bytes;
  if (target_.empty() || unflushed_ < kFlushBytes) return;
  unflushed_ = 0;
  sync_file_range(descriptor_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // Commit() sees any failure.
}

absl::Status OutputFile::Reserve(int64_t bytes) {
  const bool full = fallocate(descriptor_.get(), 0, 0, bytes) != 0 &&
                    (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
  return full ? FileError("write", name_) : absl::OkStatus();
}

absl::Status OutputFile::Commit() {
  if (target_.empty()) return absl::OkStatus();
  if (fsync(descriptor_.get()) != 0) return FileError("write", name_);
  if (!temporary_exists_) {
    if (linkat(AT_FDCWD, alias().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return FileError("write", name_);
    }
    temporary_exists_ = true;
  }
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return FileError("replace", name_);
  temporary_exists_ = false;
  // The file is in place; a folder that may be written but not read cannot be synced.
  SyncDirectory(target_.parent_path()).IgnoreError();
  return absl::OkStatus();
}

}  // namespace orrery::formats
