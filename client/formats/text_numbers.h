// Numbers as programs, spreadsheets and people write them.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_NUMBERS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_NUMBERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/formats/reading.h"

namespace orrery::formats {

// Whether `text` is a number with either decimal mark. NaN and infinity count.
bool IsNumber(std::string_view text);

// 12, +12, and 1.2e1 as NumPy writes it.
std::optional<int64_t> ParseWholeNumber(std::string_view text);

// The shortest text that reads back as the same bits.
void AppendNumber(double value, std::string& text);

// Reads the numbers of one file, and notes which decimal marks they use: 1,234 alone could mean
// either of two numbers, so only the whole file can tell. For one thread.
class NumberReader {
 public:
  explicit NumberReader(DecimalMark mark) : mark_(mark) {}

  // Correctly rounded; may be NaN or infinite.
  std::optional<double> Parse(std::string_view text, int64_t line);

  // Whether more numbers with a decimal point would be taken as such, and tell nothing new.
  bool knows_points() const { return mark_ != DecimalMark::kComma && point_.line != 0; }

  // Why the numbers so far cannot be trusted, as "line N: ..."; empty if they can.
  std::string Doubt() const;

 private:
  struct Sighting {
    int64_t line = 0;  // 0 if there was none.
    std::string text;

    void Note(std::string_view number, int64_t at);
  };

  std::optional<double> ParseUnusual(std::string_view text, int64_t line);

  DecimalMark mark_;
  Sighting point_;
  Sighting comma_;
  Sighting comma_or_thousands_;
  std::string scratch_;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_NUMBERS_H_
