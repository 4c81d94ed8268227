#include "client/cli/display.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/utf8.h"
#include "client/formats/text_numbers.h"

namespace orrery::cli {
namespace {

size_t Width(const std::string& text) {
  return text.size() - std::ranges::count_if(text, IsContinuation);
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character next = FirstCharacter(text);
    for (const char byte : text.substr(0, next.bytes)) {
      if (next.broken() || next.control()) {
        absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(byte));
      } else {
        shown += byte;
      }
    }
    text.remove_prefix(next.bytes);
  }
  return shown;
}

absl::Status CheckUtf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();
       rest.remove_prefix(FirstCharacter(rest).bytes)) {
    if (FirstCharacter(rest).broken()) {
      return absl::InvalidArgumentError(absl::StrCat("\"", Printable(text), "\" is not UTF-8"));
    }
  }
  return absl::OkStatus();
}

std::string ShellWord(const std::string& text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_./:").find(c) != std::string_view::npos;
  });
  return plain ? text : absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

std::string Shorten(const std::string& text, size_t width) {
  if (Width(text) <= width) return text;
  size_t end = 0;
  for (size_t kept = 0; kept + 3 < width; ++kept)
    end += FirstCharacter(std::string_view(text).substr(end)).bytes;
  return text.substr(0, end) + std::string(std::min<size_t>(width, 3), '.');
}

std::string FormatCount(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int at = static_cast<int>(text.size()) - 3; at > (count < 0 ? 1 : 0); at -= 3)
    text.insert(at, ",");
  return text;
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  const int power = std::ilogb(static_cast<double>(bytes)) / 10;
  return absl::StrFormat("%.1f %ciB", std::ldexp(bytes, -10 * power), " KMGTPE"[power]);
}

std::string FormatSeconds(double seconds) {
  if (seconds < 0.9995) return absl::StrFormat("%.0f ms", seconds * 1000);
  if (seconds < 59.95) return absl::StrFormat("%.1f s", seconds);
  if (!(seconds < 48 * 3600)) return absl::StrFormat("%.3g days", seconds / (24 * 3600));
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return absl::StrFormat("%d min %02d s", whole / 60, whole % 60);
  return absl::StrFormat("%d h %02d min", whole / 3600, whole / 60 % 60);
}

std::string FormatExact(double value) {
  std::string text;
  formats::AppendNumber(value, text);
  return text;
}

std::string Counted(int64_t count, const char* one, const char* many) {
  return absl::StrCat(FormatCount(count), " ", count == 1 ? one : many);
}

std::string FormatTable(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], Width(Printable(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      absl::StrAppend(&line, cell, std::string(widths[i] - Width(cell) + 2, ' '));
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string FormatCsvRow(const Row& cells) {
  const auto append = [](std::string* line, const std::string& raw) {
    std::string cell = Printable(raw);
    const size_t first = cell.find_first_not_of(' ');
    const bool formula = first != std::string::npos && cell.find_first_of("=+-@") == first;
    if (double number = 0; formula && !absl::SimpleAtod(cell, &number)) cell.insert(0, "'");
    if (cell.find_first_of(",;\"'#") != std::string::npos) {
      cell = absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
    }
    *line += cell;
  };
  return absl::StrJoin(cells, ",", append) + "\n";
}

}  // namespace orrery::cli
