#include "client/formats/text_dialects.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

// A row has at least six, and this many still show in one that is damaged.
constexpr int kEnoughSeparators = 4;

size_t CountDigits(std::string_view text, size_t start) {
  size_t end = start;
  while (end < text.size() && absl::ascii_isdigit(text[end])) ++end;
  return end - start;
}

bool Replace(std::string& line, std::string rewritten) {
  if (rewritten == line) return false;
  line = std::move(rewritten);
  return true;
}

// A spreadsheet that took each line for one cell saves it so, perhaps before some empty cells.
bool Unquote(std::string& line) {
  const size_t first = line.find_first_not_of(" \t");
  const size_t last = line.find_last_not_of(" \t,;");
  if (last == std::string_view::npos || first >= last || line[first] != '"' || line[last] != '"')
    return false;
  const std::string cell = line.substr(first + 1, last - first - 1);
  if (absl::StrContains(absl::StrReplaceAll(cell, {{"\"\"", ""}}), '"')) return false;
  return Replace(line, absl::StrReplaceAll(cell, {{"\"\"", "\""}}));
}

// The length of the no-break space that `text` starts with, in UTF-8 or Latin-1; 0 if none.
size_t NoBreakSpaceBytes(std::string_view text, bool inside_character) {
  for (const std::string_view space : {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x87"}) {
    if (text.starts_with(space)) return space.size();
  }
  return text[0] == '\xa0' && !inside_character ? 1 : 0;
}

// Where plain blanks separate the fields, one in 12 345 groups thousands and stays.
bool ReplaceNoBreakSpaces(std::string& line) {
  if (std::ranges::all_of(line, absl::ascii_isascii)) return false;
  const bool has_blanks = std::ranges::count_if(line, absl::ascii_isblank) >= kEnoughSeparators;
  std::string plain;
  for (size_t at = 0; at < line.size();) {
    const char before = plain.empty() ? ' ' : plain.back();
    const size_t bytes =
        NoBreakSpaceBytes(std::string_view(line).substr(at), !absl::ascii_isascii(before));
    const bool groups = bytes > 0 && has_blanks && absl::ascii_isdigit(before) &&
                        CountDigits(line, at + bytes) == 3;
    const size_t length = std::max<size_t>(bytes, 1);
    plain += bytes > 0 && !groups ? " " : line.substr(at, length);
    at += length;
  }
  return Replace(line, std::move(plain));
}

bool QuoteDecimalCommas(std::string& line) {
  std::vector<std::string> fields = absl::StrSplit(line, ", ");
  if (std::ssize(fields) <= kEnoughSeparators) return false;
  for (std::string& field : fields) {
    std::string_view text = Trim(field);
    if (&field == &fields.back() && text.ends_with(',')) text.remove_suffix(1);
    const bool comma = text.find(',') != std::string_view::npos;
    if (text.find('.') != std::string_view::npos && IsNumber(text)) return false;
    if (!comma || text.starts_with('"')) continue;
    if (std::ranges::count(text, ',') > 1 || !IsNumber(text)) return false;
    field = absl::StrCat("\"", std::string(text), "\"");
  }
  return Replace(line, absl::StrJoin(fields, ", "));
}

// Whether a new number starts at `at`, after `number`: with its sign, or after a whole exponent.
bool StartsAnother(std::string_view number, std::string_view line, size_t at) {
  const bool sign = line[at] == '-' || line[at] == '+';
  const size_t digits = CountDigits(line, at + sign);
  if (!line.substr(at + sign + digits).starts_with('.')) return false;
  constexpr size_t kExponentBytes = 4;  // E+00
  const bool after_exponent = number.size() > kExponentBytes && digits == 1 &&
                              number.find_last_of("EeDd") == number.size() - kExponentBytes &&
                              number.find_last_of("+-") == number.size() - kExponentBytes + 1;
  return (sign || after_exponent) && IsNumber(number);
}

}  // namespace

bool NormaliseLine(std::string& line) {
  const bool unquoted = Unquote(line);
  const bool respaced = ReplaceNoBreakSpaces(line);
  return QuoteDecimalCommas(line) || unquoted || respaced;
}

bool SeparateTouchingNumbers(std::string& line) {
  constexpr size_t kLongestNumber = 64;
  std::string spaced;
  size_t start = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (absl::ascii_isblank(line[at])) {
      start = at + 1;
    } else if (at > start && at - start <= kLongestNumber &&
               StartsAnother(std::string_view(line).substr(start, at - start), line, at)) {
      spaced += ' ';
      start = at;
    }
    spaced += line[at];
  }
  return Replace(line, std::move(spaced));
}

}  // namespace orrery::formats
