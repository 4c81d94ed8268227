// The characters of text that came from outside, and may be broken.
#ifndef ORRERY_BASE_UTF8_H_
#define ORRERY_BASE_UTF8_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace orrery {

struct Character {
  size_t bytes = 1;
  int32_t code = -1;  // -1 for a byte that is not UTF-8.

  bool broken() const { return code < 0; }
  // Terminal controls, line separators and the marks that reverse the direction of text.
  bool control() const {
    return (code >= 0 && code < 0x20) || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  }
};

inline bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

// `text` must not be empty.
inline Character FirstCharacter(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {1, lead};
  const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return {};
  int32_t code = lead & (0x7f >> bytes);
  for (size_t i = 1; i < bytes; ++i) {
    if (!IsContinuation(text[i])) return {};
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr int32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast[bytes] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {bytes, code};
}

}  // namespace orrery

#endif  // ORRERY_BASE_UTF8_H_
