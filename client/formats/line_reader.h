// The lines of a text file, whatever its encoding and line ends.
#ifndef ORRERY_CLIENT_FORMATS_LINE_READER_H_
#define ORRERY_CLIENT_FORMATS_LINE_READER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/formats/input_file.h"

namespace orrery::formats {

// Whether a file that starts with `head` is text in UTF-16 or in a superset of ASCII.
bool LooksLikeText(std::string_view head);

// Holds a block of the file at a time. Lines end at LF, CRLF or CR. For one thread.
class LineReader {
 public:
  // `file` must outlive the reader.
  explicit LineReader(InputFile& file);

  // Sets `line`, which lasts until the next call. False at the end, or if status() is an error.
  bool Next(std::string_view& line);

  // That of the latest line, from 1.
  int64_t number() const { return number_; }
  // The file's last line, once it has been read, if no line end follows it.
  const std::string& unended() const { return unended_; }
  const absl::Status& status() const { return status_; }

 private:
  void Refill();

  InputFile& file_;
  int low_byte_;  // Of a UTF-16 code unit; -1 in other encodings.
  std::string buffer_;
  size_t start_ = 0;
  size_t next_feed_ = 0;  // Remembered, so that a file without LF is not searched again and again.
  bool ended_ = false;
  int64_t number_ = 0;
  std::string unended_;
  absl::Status status_;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_LINE_READER_H_
