// Output that replaces a file whole, or not at all.
#ifndef ORRERY_CLIENT_FORMATS_OUTPUT_FILE_H_
#define ORRERY_CLIENT_FORMATS_OUTPUT_FILE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace orrery::formats {

// Until Commit() the bytes go to a file with no name, or a hidden one where the file system needs
// it, and the path keeps what it had. Pipes and devices are written directly. For one thread.
class OutputFile {
 public:
  // "-" is standard output. A symbolic link is followed, and a file keeps its permissions.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);

  // Whether Create() would succeed now. Changes nothing.
  static absl::Status Check(const std::string& path);

  static bool IsStandardOutput(const std::string& path);
  // Whether `path` is standard output, a pipe or a device.
  static bool IsStream(const std::string& path);

  // Writes `bytes` as the whole of `path`.
  static absl::Status Replace(const std::string& path, std::string_view bytes);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Unbuffered.
  absl::Status Write(std::string_view bytes);
  absl::Status Commit();

  // For a library that writes the file itself: a name under which to open it, and a claim to disk
  // space for at least as many bytes as it will write.
  std::string alias() const { return descriptor_.alias(); }
  absl::Status Reserve(int64_t bytes);
  // Keeps the disk at work while the rest is made, so that Commit() has little to wait for.
  void CountWritten(int64_t bytes);

  const std::string& name() const { return name_; }

 private:
  OutputFile() = default;

  std::string name_;
  Descriptor descriptor_;
  std::filesystem::path target_;     // Empty for a stream.
  std::filesystem::path temporary_;  // Beside the target.
  bool temporary_exists_ = false;
  int64_t unflushed_ = 0;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_OUTPUT_FILE_H_
