// The server's log, on stderr: one line an event, as text or JSON. Thread-safe.
//
//   LogInfo("job started", {{"job", id}, {"attempt", attempt}});
//
// The message is fixed text; whatever came from outside goes in a field, where it is escaped.
// Never pass a token or a key.
#ifndef ORRERY_BASE_LOG_H_
#define ORRERY_BASE_LOG_H_

#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace orrery {

enum class LogLevel { kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

// The default is everything, as text.
void ConfigureLog(LogLevel lowest, LogFormat format);

struct LogField {
  LogField(const char* key, std::string text) : key(key), value(std::move(text)) {}
  LogField(const char* key, const absl::Status& status) : key(key), value(status.message()) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  LogField(const char* key, Number number) : key(key), value(absl::StrCat(number)), number(true) {}

  const char* key;
  std::string value;
  bool number = false;
};
using LogFields = std::initializer_list<LogField>;

void LogInfo(const std::string& message, LogFields fields = {});
void LogWarning(const std::string& message, LogFields fields = {});
void LogError(const std::string& message, LogFields fields = {});

// One line, without its newline.
std::string FormatLogLine(LogFormat format, absl::Time time, LogLevel level,
                          const std::string& message, LogFields fields);

// Outside text as it may stand in a message: in double quotes, with control characters and bytes
// that are not UTF-8 escaped, and cut after `max_bytes`. The result is also a JSON string.
std::string Quoted(const std::string& text, size_t max_bytes = 80);

}  // namespace orrery

#endif  // ORRERY_BASE_LOG_H_
