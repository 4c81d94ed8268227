// A file or pipe that is read once from its start, or else at any place.
#ifndef ORRERY_CLIENT_FORMATS_INPUT_FILE_H_
#define ORRERY_CLIENT_FORMATS_INPUT_FILE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace orrery::formats {

// Keeps the first bytes, so that a format can be told from them even in a pipe. For one thread.
class InputFile {
 public:
  // "-" is standard input.
  static absl::StatusOr<InputFile> Open(const std::string& path);

  // Fills `bytes`, or less of it at the end of the file, and returns how many it read.
  absl::StatusOr<size_t> Read(std::span<char> bytes);

  // In place of Read(): allows ReadAt() and sets size(). A pipe is copied to memory.
  absl::Status MakeSeekable();
  // Fills all of `bytes`, or says that the file is truncated.
  absl::Status ReadAt(int64_t offset, std::span<char> bytes) const;

  // Empty for standard input or a pipe, which have no files beside them.
  const std::string& path() const { return path_; }
  // A name under which a library can open the seekable file.
  std::string alias() const { return descriptor_.alias(); }
  // The first few thousand bytes. Read() returns them too.
  std::string_view head() const { return head_; }
  // For messages.
  const std::string& name() const { return name_; }
  // 0 for a pipe.
  int64_t size() const { return size_; }

 private:
  InputFile() = default;

  Descriptor descriptor_;
  std::string name_;
  std::string path_;
  int64_t size_ = 0;
  std::string head_;
  size_t head_used_ = 0;
  bool ended_ = false;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_INPUT_FILE_H_
