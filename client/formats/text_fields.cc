#include "client/formats/text_fields.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace orrery::formats {
namespace {

constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a'; }

// A spreadsheet's failed cell starts like a comment, but stands for a number.
bool StartsWithFailedCell(std::string_view text) {
  constexpr std::string_view kCells[] = {"#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?"};
  return std::ranges::any_of(kCells, [&](auto cell) { return text.starts_with(cell); });
}

// A comment follows a number, which tells it from a name such as "Star #1".
void RemoveTrailingComment(std::string_view& line) {
  for (const std::string_view marker : {"#", "!", "//"}) {
    const size_t start = line.find(marker);
    if (start == std::string_view::npos || StartsWithFailedCell(line.substr(start))) continue;
    const std::string_view before = Trim(line.substr(0, start));
    const bool in_quotes = std::ranges::count(before, '"') % 2 == 1;
    if (before.empty() || in_quotes || !IsBlank(line[start - 1])) continue;
    if (absl::ascii_isdigit(before.back()) || before.back() == '.' || before.back() == '"') {
      line = line.substr(0, start);
    }
  }
}

// The first blank at or after `start`, or the end. Most of a large file's bytes pass through here,
// so it tests eight at a time for one below '!'; the lowest flagged byte is always a true match.
size_t FindBlank(std::string_view line, size_t start) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (uint64_t word = 0; start + sizeof word <= line.size(); start += sizeof word) {
    std::memcpy(&word, line.data() + start, sizeof word);
    if (const uint64_t low = (word - kOnes * '!') & ~word & kOnes * 0x80) {
      if constexpr (std::endian::native == std::endian::little) start += std::countr_zero(low) / 8;
      break;
    }
  }
  while (start < line.size() && !IsBlank(line[start])) ++start;
  return start;
}

// Where the quote that opens at `start` closes; std::string_view::npos if there is no such quote.
size_t FindClosingQuote(std::string_view line, size_t start) {
  if (start >= line.size() || (line[start] != '"' && line[start] != '\''))
    return std::string_view::npos;
  const char quote = line[start];
  size_t end = line.find(quote, start + 1);
  while (end != std::string_view::npos && end + 1 < line.size() && line[end + 1] == quote) {
    end = line.find(quote, end + 2);
  }
  return end;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  while (!text.empty() && (IsBlank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(IsBlank(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (IsBlank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(IsBlank(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

LineKind ClassifyLine(std::string_view& line) {
  const std::string_view text = Trim(line);
  if (text.find_first_not_of(" \t,;|\"") == std::string_view::npos || text.starts_with("```"))
    return LineKind::kEmpty;
  if (text.find_first_not_of("-=+|: \t") == std::string_view::npos &&
      (text.find("---") != std::string_view::npos || text.find("===") != std::string_view::npos)) {
    return LineKind::kEmpty;
  }
  if ((text[0] == '#' && !StartsWithFailedCell(text)) || text[0] == '%' || text[0] == '!' ||
      text.starts_with("//")) {
    line = Trim(text.substr(std::min(text.find_first_not_of("#%!/"), text.size())));
    return LineKind::kComment;
  }
  RemoveTrailingComment(line);
  return LineKind::kContent;
}

void SplitFields(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  const bool by_blanks = separator == kBlanks;
  for (size_t start = 0; start <= line.size();) {
    while (start < line.size() && IsBlank(line[start]) && (by_blanks || line[start] != separator)) {
      ++start;
    }
    if (by_blanks && start == line.size()) return;
    const size_t closing = FindClosingQuote(line, start);
    const size_t from = closing == std::string_view::npos ? start : closing;
    const size_t end =
        by_blanks ? FindBlank(line, from) : std::min(line.find(separator, from), line.size());
    std::string_view field = Trim(line.substr(start, end - start));
    if (closing != std::string_view::npos && start + field.size() == closing + 1) {
      field = Trim(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
    start = end + 1;
  }
}

std::vector<std::string_view> SplitFields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  SplitFields(line, separator, fields);
  return fields;
}

std::string Letters(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(std::string(name));
  std::erase_if(letters, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  return letters;
}

bool IsListed(const char* words, const std::string& word) {
  const auto list = absl::StrSplit(words, ' ');
  return std::find(list.begin(), list.end(), word) != list.end();
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 40;
  return '"' + std::string(text.substr(0, kLongest)) + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace orrery::formats
