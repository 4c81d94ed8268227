#include "client/formats/text_numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/text_fields.h"

namespace orrery::formats {
namespace {

std::string_view WithoutPlus(std::string_view text) {
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

std::optional<double> ParsePlain(std::string_view text) {
  text = WithoutPlus(text);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Whether `text` is a whole number in groups of three, as 12,345,678.
bool IsGrouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text.size() - i) % 4 == 0 ? text[i] != mark : !absl::ascii_isdigit(text[i])) return false;
  }
  return true;
}

// 12 345,5 and 12'345.5: unlike a point or a comma, these can only group thousands.
void RemoveSpacedGroups(std::string& text) {
  if (text.find_first_of(" '\xa0\xaf") == std::string_view::npos) return;
  std::string spaced = absl::StrReplaceAll(
      text, {{"\xc2\xa0", " "}, {"\xe2\x80\xaf", " "}, {"\xa0", " "}, {"'", " "}});
  const std::string_view whole = std::string_view(spaced).substr(0, spaced.find_first_of(".,"));
  if (spaced.rfind(' ') > whole.size() || !IsGrouped(whole, ' ')) return;
  std::erase(spaced, ' ');
  text = spaced;
}

// Fortran writes 1.0D-3 and 1.0Q-3, and drops the letter to fit three digits: 1.0-100.
void RewriteFortranExponent(std::string& text) {
  std::ranges::replace_if(
      text, [](char c) { return c == 'D' || c == 'd' || c == 'Q' || c == 'q'; }, 'e');
  if (text.size() < 6) return;
  const size_t sign = text.size() - 4;
  if ((text[sign] == '-' || text[sign] == '+') && absl::ascii_isdigit(text[sign - 1]) &&
      text.find('.') < sign) {
    text.insert(sign, 1, 'e');
  }
}

}  // namespace

bool IsNumber(std::string_view text) {
  return NumberReader(DecimalMark::kDetect).Parse(text, 1).has_value();
}

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  text = WithoutPlus(text);
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) return whole;
  if (IsGrouped(text, ',')) return std::nullopt;  // 1,000 may be one or a thousand.
  const std::optional<double> real = NumberReader(DecimalMark::kDetect).Parse(text, 1);
  if (!real || *real != std::trunc(*real) || std::abs(*real) >= 0x1p53) return std::nullopt;
  return static_cast<int64_t>(*real);
}

void AppendNumber(double value, std::string& text) {
  char digits[32];
  text.append(digits, std::to_chars(std::begin(digits), std::end(digits), value).ptr);
}

void NumberReader::Sighting::Note(std::string_view number, int64_t at) {
  if (line != 0) return;
  line = at;
  text = Quote(number);
}

std::optional<double> NumberReader::Parse(std::string_view text, int64_t line) {
  if (mark_ != DecimalMark::kComma) {
    if (const std::optional<double> value = ParsePlain(text)) {
      if (point_.line == 0 && text.find('.') != std::string_view::npos) point_.Note(text, line);
      return value;
    }
  }
  return ParseUnusual(text, line);
}

std::optional<double> NumberReader::ParseUnusual(std::string_view text, int64_t line) {
  constexpr std::string_view kMinusSign = "\xe2\x88\x92";
  std::string& plain = scratch_;
  plain = text;
  for (size_t at = 0; (at = plain.find(kMinusSign, at)) != std::string_view::npos;) {
    plain.replace(at, kMinusSign.size(), "-");
  }
  RemoveSpacedGroups(plain);
  if (plain.starts_with(',') || plain.ends_with(',')) return std::nullopt;  // A separator.

  bool comma = mark_ == DecimalMark::kComma;
  if (mark_ == DecimalMark::kDetect) {
    // The last mark is the decimal one, unless it comes more than once.
    const size_t last = plain.find_last_of(".,");
    comma =
        last != std::string_view::npos && (plain[last] == ',') == (plain.find(plain[last]) == last);
  }
  const char decimal = comma ? ',' : '.';
  const char thousands = comma ? '.' : ',';
  const bool doubtful = comma && IsGrouped(plain, ',');
  const bool marked = plain.find_first_of(".,") != std::string_view::npos;
  if (const size_t mark = plain.rfind(thousands); mark != std::string_view::npos) {
    const std::string_view whole = std::string_view(plain).substr(0, plain.find(decimal));
    if (mark > whole.size() || !IsGrouped(whole, thousands)) return std::nullopt;
    std::erase(plain, thousands);
  }
  std::ranges::replace(plain, ',', '.');
  RewriteFortranExponent(plain);
  const std::optional<double> value = ParsePlain(plain);
  if (value && marked) (doubtful ? comma_or_thousands_ : comma ? comma_ : point_).Note(text, line);
  return value;
}

std::string NumberReader::Doubt() const {
  if (mark_ != DecimalMark::kDetect) return "";
  const Sighting& comma = comma_.line != 0 ? comma_ : comma_or_thousands_;
  if (comma.line != 0 && point_.line != 0) {
    return absl::StrCat("line ", comma.line, ": ", comma.text, " has a comma, but ", point_.text,
                        " on line ", point_.line,
                        " has a point, so the decimal mark is ambiguous; use one mark or, if the "
                        "other groups thousands, pass --decimal point or --decimal comma");
  }
  if (comma.line != 0 && comma_.line == 0) {
    return absl::StrCat("line ", comma.line, ": ", comma.text,
                        " is ambiguous, since its comma may mark decimals or thousands; pass "
                        "--decimal comma or --decimal point");
  }
  return "";
}

}  // namespace orrery::formats
