// Works out from the top of a text file how its rows are laid out.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_LAYOUT_H_
#define ORRERY_CLIENT_FORMATS_TEXT_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/line_reader.h"
#include "client/formats/reading.h"
#include "client/formats/text_columns.h"

namespace orrery::formats {

struct Line {
  int64_t number = 0;
  std::string text;
  bool comment = false;
};

struct Layout {
  char separator = ' ';
  Columns columns;
  // False if the columns were told from their count alone.
  bool named = false;
  // The rows that were taken from the reader already. Any line that might be a damaged row is
  // among them, to be refused as one.
  std::vector<Line> rows;
  // Whether some of them needed NormaliseLine(), which the later lines then get too.
  bool normalised = false;
  // The comments among and above them that are full of numbers.
  std::vector<Line> numeric_comments;
  // What a comment such as "# units: si" above the rows says.
  std::optional<Line> units;
  // A line above the rows, other than the header, that speaks of radians; 0 if none does.
  int64_t radians_line = 0;
  // For Reading::notes.
  std::vector<std::string> notes;
  // A lone whole number above the rows, which must turn out to be their count.
  std::optional<Line> count;
};

// Reads past titles and header, and a few rows further. `name` is the file's, for messages.
absl::StatusOr<Layout> FindLayout(LineReader& lines, const std::string& name,
                                  const ReadOptions& options);

// INVALID_ARGUMENT: "<name> line <line>: <problem>".
absl::Status LineError(const std::string& name, int64_t line, absl::string_view problem);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_LAYOUT_H_
