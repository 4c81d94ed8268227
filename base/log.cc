#include "base/log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/utf8.h"

namespace orrery {
namespace {

constexpr size_t kMaxValueBytes = 4096;

std::atomic<LogLevel> lowest_level = LogLevel::kInfo;
std::atomic<LogFormat> line_format = LogFormat::kText;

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
    const Character next = FirstCharacter(std::string_view(text).substr(position));
    if (next.broken()) {
      quoted += "\\ufffd";
    } else if (next.code == '\n') {
      quoted += "\\n";
    } else if (next.control()) {
      absl::StrAppendFormat(&quoted, "\\u%04x", next.code);
    } else {
      if (next.code == '"' || next.code == '\\') quoted += '\\';
      quoted.append(text, position, next.bytes);
    }
    position += next.bytes;
  }
  return quoted + (position < text.size() ? "...\"" : "\"");
}

}  // namespace orrery
