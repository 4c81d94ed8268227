#include "client/cli/values.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/status_macros.h"
#include "client/formats/text_fields.h"

namespace orrery::cli {
namespace {

absl::Status Refuse(const std::string& text, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat(formats::Quote(text), " ", problem));
}

// Appends until the range ends, or `values` has one more than `most`.
absl::Status ExpandRange(const std::string& range, size_t most, std::vector<std::string>& values) {
  std::vector<std::string> parts = absl::StrSplit(absl::StrReplaceAll(range, {{"..", ":"}}), ':');
  if (parts.size() == 2) parts.emplace_back("1");
  if (parts.size() != 3 || range.find("...") != std::string::npos) {
    return Refuse(range, "is not a range; write FIRST..LAST or FIRST:LAST:STEP");
  }
  const bool geometric = parts[2].starts_with('x');
  ASSIGN_OR_RETURN(const double first, ParseReal(parts[0]));
  ASSIGN_OR_RETURN(const double last, ParseReal(parts[1]));
  ASSIGN_OR_RETURN(const double step, ParseReal(parts[2].substr(geometric ? 1 : 0)));
  const double steps = geometric ? std::log(last / first) / std::log(step) : (last - first) / step;
  if (!std::isfinite(steps) || steps < 0 || (geometric && step <= 0)) {
    return Refuse(range, "never gets from its first value to its last; check the step");
  }
  if (steps > 0 && steps < 1 - 1e-9) {
    return Refuse(range, "has a step longer than itself; write FIRST:LAST:STEP");
  }
  // Seeds need all 64 bits.
  uint64_t whole[3] = {};
  if (absl::SimpleAtoi(parts[0], &whole[0]) && absl::SimpleAtoi(parts[1], &whole[1]) &&
      absl::SimpleAtoi(parts[2], &whole[2]) && whole[0] <= whole[1]) {
    for (uint64_t i = 0; i <= (whole[1] - whole[0]) / whole[2] && values.size() <= most; ++i) {
      values.push_back(absl::StrCat(whole[0] + i * whole[2]));
    }
    return absl::OkStatus();
  }
  for (int i = 0; i <= steps + 1e-9 && values.size() <= most; ++i) {
    // Extended precision and fourteen digits make 3 * 0.1 the 0.3 that was meant.
    const long double value = geometric ? first * std::pow<long double>(step, i)
                                        : first + static_cast<long double>(step) * i;
    const bool zero = !geometric && std::abs(value) < std::abs(step) * 1e-12;
    values.push_back(zero ? "0" : absl::StrFormat("%.14g", static_cast<double>(value)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<double> ParseReal(const std::string& text) {
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) return Refuse(text, "is not a number");
  if (!std::isfinite(value)) return Refuse(text, "is not a finite number");
  return value;
}

absl::StatusOr<int64_t> ParseWhole(const std::string& text, int64_t least, int64_t most) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value)) {
    const absl::StatusOr<double> real = ParseReal(text);
    if (!real.ok() || *real != std::trunc(*real)) return Refuse(text, "is not a whole number");
    if (std::abs(*real) >= 0x1p63) return Refuse(text, "is too large");
    value = static_cast<int64_t>(*real);
  }
  if (value < least) return Refuse(text, absl::StrCat("must be at least ", least));
  if (value > most) return Refuse(text, absl::StrCat("must be at most ", most));
  return value;
}

absl::StatusOr<double> ParseSeconds(const std::string& text) {
  double seconds = -1;
  if (absl::Duration duration; absl::ParseDuration(text, &duration)) {
    seconds = absl::ToDoubleSeconds(duration);
  } else {
    seconds = ParseReal(text).value_or(-1);
  }
  if (seconds < 0 || !std::isfinite(seconds))
    return Refuse(text, "is not a time such as 90, 90s, 10m or 1h30m");
  return seconds;
}

absl::StatusOr<int64_t> ParseBytes(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(text);
  absl::string_view number = lower;
  const bool decimal = !absl::ConsumeSuffix(&number, "ib") && absl::ConsumeSuffix(&number, "b");
  const size_t prefix =
      number.empty() ? std::string::npos : std::string("kmgt").find(number.back());
  double unit = 1;
  if (prefix != std::string::npos) {
    unit = std::pow(decimal ? 1000 : 1024, prefix + 1);
    number.remove_suffix(1);
  }
  const double bytes = std::ceil(ParseReal(std::string(number)).value_or(-1) * unit);
  if (bytes < 0 || bytes >= 0x1p63) return Refuse(text, "is not a size such as 500MB or 2GiB");
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<std::vector<std::string>> ExpandValues(const std::string& text, size_t most) {
  std::vector<std::string> values;
  for (const absl::string_view piece : absl::StrSplit(text, ',')) {
    const std::string item(absl::StripAsciiWhitespace(piece));
    if (item.find(':') == std::string::npos && item.find("..") == std::string::npos) {
      values.push_back(item);
    } else {
      RETURN_IF_ERROR(ExpandRange(item, most, values));
    }
    if (values.size() > most) return Refuse(text, absl::StrCat("has more than ", most, " values"));
  }
  return values;
}

absl::Status ForFlag(const std::string& flag, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("--", flag, ": ", status.message())};
}

}  // namespace orrery::cli
