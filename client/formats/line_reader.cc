#include "client/formats/line_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace orrery::formats {
namespace {

constexpr size_t kBlockBytes = 1 << 18;
constexpr size_t kLongestLine = 1 << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Which byte of a UTF-16 code unit is the low one, or -1 if this is not UTF-16. With no mark, a
// table in UTF-16 still shows in the zero high bytes of its ASCII.
int FindLowByte(std::string_view head) {
  if (head.starts_with("\xff\xfe")) return 0;
  if (head.starts_with("\xfe\xff")) return 1;
  size_t zeros[2] = {};
  for (size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0';
  if (zeros[1] > head.size() / 3) return 0;
  if (zeros[0] > head.size() / 3) return 1;
  return -1;
}

// Surrogates become U+FFFD: no number or column name needs them.
std::string Utf16ToUtf8(std::string_view bytes, int low_byte) {
  std::string text;
  text.reserve(bytes.size() / 2);
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    unsigned code = static_cast<uint8_t>(bytes[i + low_byte]) |
                    static_cast<uint8_t>(bytes[i + 1 - low_byte]) << 8;
    if (code >= 0xd800 && code < 0xe000) code = 0xfffd;
    if (code < 0x80) {
      text += static_cast<char>(code);
      continue;
    }
    if (code < 0x800) {
      text += static_cast<char>(0xc0 | code >> 6);
    } else {
      text += static_cast<char>(0xe0 | code >> 12);
      text += static_cast<char>(0x80 | (code >> 6 & 0x3f));
    }
    text += static_cast<char>(0x80 | (code & 0x3f));
  }
  return text;
}

}  // namespace

bool LooksLikeText(std::string_view head) {
  const int low_byte = FindLowByte(head);
  const std::string text = low_byte < 0 ? std::string(head) : Utf16ToUtf8(head, low_byte);
  return std::ranges::none_of(text, [](uint8_t c) {
    constexpr uint8_t kDosEndOfFile = 0x1a;
    return c < '\t' || (c > '\r' && c < kDosEndOfFile);
  });
}

LineReader::LineReader(InputFile& file) : file_(file), low_byte_(FindLowByte(file.head())) {}

void LineReader::Refill() {
  buffer_.erase(0, start_);
  start_ = 0;
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kBlockBytes);
  const absl::StatusOr<size_t> count = file_.Read({buffer_.data() + kept, kBlockBytes});
  status_ = count.status();
  buffer_.resize(kept + count.value_or(0));
  ended_ = count.value_or(0) < kBlockBytes;
  if (low_byte_ >= 0) {
    buffer_.replace(kept, kBlockBytes,
                    Utf16ToUtf8(std::string_view(buffer_).substr(kept), low_byte_));
  }
  next_feed_ = std::min(buffer_.find('\n'), buffer_.size());
}

bool LineReader::Next(std::string_view& line) {
  while (status_.ok()) {
    const std::string_view text = buffer_;
    if (next_feed_ < start_) next_feed_ = std::min(text.find('\n', start_), text.size());
    const size_t end = std::min(text.substr(0, next_feed_).find('\r', start_), next_feed_);
    if (end - start_ > kLongestLine) {
      status_ = absl::InvalidArgumentError(absl::StrCat(
          file_.name(), " line ", number_ + 1, ": longer than 1 MiB; put one body on each line"));
      return false;
    }
    // A line's end is known only with the byte after it, which may be the LF of a CRLF.
    if (end + 1 >= text.size() && !ended_) {
      Refill();
      continue;
    }
    if (start_ >= text.size()) return false;
    line = text.substr(start_, end - start_);
    start_ = std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
    // On any line, since files get joined.
    while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (end == text.size()) unended_ = line;
    ++number_;
    return true;
  }
  return false;
}

}  // namespace orrery::formats
