#include "client/formats/text_ending.h"

#include <algorithm>
#include <vector>

#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

constexpr size_t kFewestModelRows = 4;
constexpr size_t kFullDecimals = 12;  // As a float64 has, unless it is round.

// The decimals and any exponent.
std::string_view AfterMark(std::string_view number) {
  const size_t mark = number.find_last_of(".,");
  return mark == std::string_view::npos ? std::string_view() : number.substr(mark + 1);
}

// Only a fixed format writes 0.250.
bool IsZeroPadded(std::string_view number) {
  const std::string_view tail = AfterMark(number);
  const std::string_view decimals = tail.substr(0, tail.find_first_not_of("0123456789"));
  return decimals.size() > 1 && decimals.ends_with('0');
}

}  // namespace

bool EndsWithinNumber(const Layout& layout, std::string_view last) {
  if (ClassifyLine(last) != LineKind::kContent) return false;
  const std::vector<std::string_view> fields = SplitFields(last, layout.separator);
  const size_t width = fields.size();
  if (width < 2 || width != layout.columns.size() || !IsNumber(fields.back()) ||
      layout.columns.back().role == Role::kIgnored) {
    return false;
  }
  std::vector<size_t> lengths;
  bool padded = false;
  for (const Line& row : layout.rows) {
    const std::vector<std::string_view> model = SplitFields(row.text, layout.separator);
    if (model.size() != width || model == fields) continue;
    lengths.push_back(AfterMark(model.back()).size());
    padded = padded || std::ranges::any_of(model, IsZeroPadded);
  }
  if (lengths.size() < kFewestModelRows) return false;
  const auto [least, most] = std::ranges::minmax(lengths);
  const size_t length = AfterMark(fields.back()).size();
  const size_t before = AfterMark(fields[width - 2]).size();
  if (padded && least == most) return before == least && length < least;
  // The shortest text of a float64. That of a body at rest is short, too.
  return std::min(least, before) >= kFullDecimals && 2 * length <= least &&
         fields.back().find_first_of("123456789") != std::string_view::npos;
}

}  // namespace orrery::formats
