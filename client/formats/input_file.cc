#include "client/formats/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::formats {

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  InputFile file;
  file.name_ = path == "-" ? "standard input" : path;
  file.descriptor_ = Descriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (file.descriptor_.get() < 0 || fstat(file.descriptor_.get(), &info) != 0) {
    return FileError("open", file.name_);
  }
  if (S_ISREG(info.st_mode)) file.size_ = info.st_size;
  if (S_ISREG(info.st_mode) && path != "-") file.path_ = path;
  std::string head(4096, '\0');
  ASSIGN_OR_RETURN(const size_t count, file.Read(head));
  file.head_ = head.substr(0, count);
  return file;
}

absl::StatusOr<size_t> InputFile::Read(std::span<char> bytes) {
  size_t filled = head_.copy(bytes.data(), bytes.size(), head_used_);
  head_used_ += filled;
  while (filled < bytes.size() && !ended_) {
    const ssize_t count = read(descriptor_.get(), bytes.data() + filled, bytes.size() - filled);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("read", name_);
    ended_ = count == 0;
    filled += count;
  }
  return filled;
}

absl::Status InputFile::MakeSeekable() {
  if (size_ > 0) return absl::OkStatus();
  Descriptor copy(memfd_create("orrery-input", MFD_CLOEXEC));
  std::string block(1 << 18, '\0');
  for (size_t count = block.size(); count == block.size(); size_ += static_cast<int64_t>(count)) {
    ASSIGN_OR_RETURN(count, Read(block));
    if (write(copy.get(), block.data(), count) != static_cast<ssize_t>(count)) {
      return FileError("find memory for", name_);
    }
  }
  descriptor_ = std::move(copy);
  return absl::OkStatus();
}

absl::Status InputFile::ReadAt(int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("read", name_);
    if (count == 0) {
      return absl::InvalidArgumentError(absl::StrCat(name_, " is truncated: it ends after ", size_,
                                                     " bytes; copy or write it again"));
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

}  // namespace orrery::formats
