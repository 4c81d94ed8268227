#include "base/log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace orrery {
namespace {

constexpr size_t kMaxValueBytes = 4096;

std::atomic<LogLevel> lowest_level = LogLevel::kInfo;
std::atomic<LogFormat> line_format = LogFormat::kText;

struct Character {
  char32_t code;
  size_t bytes;  // 0 if the text does not start with UTF-8.
};

Character Decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7f >> bytes);
  for (size_t i = 1; i < bytes; ++i) {
    if ((text[i] & 0xc0) != 0x80) return {};
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[bytes] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {code, bytes};
}

// Terminal controls, line separators and the marks that reverse the direction of text.
bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool IsWord(const std::string& text) {
  return !text.empty() && text.size() <= kMaxValueBytes && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isgraph(c) && c != '"' && c != '=' && c != '\\';
  });
}

void Write(LogLevel level, const std::string& message, LogFields fields) {
  if (level < lowest_level) return;
  const std::string line = FormatLogLine(line_format, absl::Now(), level, message, fields) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);  // One call, so that lines stay whole.
}

}  // namespace

void ConfigureLog(LogLevel lowest, LogFormat format) {
  lowest_level = lowest;
  line_format = format;
}

void LogInfo(const std::string& message, LogFields fields) {
  Write(LogLevel::kInfo, message, fields);
}

void LogWarning(const std::string& message, LogFields fields) {
  Write(LogLevel::kWarning, message, fields);
}

void LogError(const std::string& message, LogFields fields) {
  Write(LogLevel::kError, message, fields);
}

std::string FormatLogLine(LogFormat format, absl::Time time, LogLevel level,
                          const std::string& message, LogFields fields) {
  constexpr std::array kLevels = {"info", "warning", "error"};
  const char* level_name = kLevels[static_cast<int>(level)];
  const std::string stamp = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
  const std::string quoted = Quoted(message, kMaxValueBytes);
  if (format == LogFormat::kText) {
    std::string line =
        absl::StrCat(stamp, " ", level_name, ": ", quoted.substr(1, quoted.size() - 2));
    for (const LogField& field : fields) {
      absl::StrAppend(&line, " ", field.key, "=",
                      IsWord(field.value) ? field.value : Quoted(field.value, kMaxValueBytes));
    }
    return line;
  }
  std::string line =
      absl::StrFormat(R"({"time":"%s","level":"%s","message":%s)", stamp, level_name, quoted);
  for (const LogField& field : fields) {
    // JSON has no number for "nan" or "inf".
    const bool bare = field.number && absl::ascii_isdigit(field.value.back());
    absl::StrAppend(&line, ",\"", field.key,
                    "\":", bare ? field.value : Quoted(field.value, kMaxValueBytes));
  }
  return line + '}';
}

std::string Quoted(const std::string& text, size_t max_bytes) {
  std::string quoted = "\"";
  size_t position = 0;
  while (position < text.size() && position < max_bytes) {
    const auto [code, bytes] = Decode(std::string_view(text).substr(position));
    if (bytes == 0) {
      quoted += "\\ufffd";
    } else if (code == '\n') {
      quoted += "\\n";
    } else if (IsControl(code)) {
      absl::StrAppendFormat(&quoted, "\\u%04x", static_cast<uint32_t>(code));
    } else {
      if (code == '"' || code == '\\') quoted += '\\';
      quoted.append(text, position, bytes);
    }
    position += std::max<size_t>(bytes, 1);
  }
  return quoted + (position < text.size() ? "...\"" : "\"");
}

}  // namespace orrery
