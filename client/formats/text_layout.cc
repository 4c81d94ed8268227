#include "client/formats/text_layout.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/text_dialects.h"
#include "client/formats/text_elements.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

constexpr char kSeparators[] = {kBlanks, ',', ';', '|', '\t'};
constexpr size_t kSampleRows = 16;
constexpr size_t kMostTitles = 200;
constexpr size_t kMostComments = 1000;

struct Top {
  std::vector<Line> preamble;  // Comments, titles, the header, and rows damaged beyond recognition.
  std::vector<Line> rows;      // From the first line that is plainly data.
  std::vector<Line> numeric_comments;
  bool normalised = false;
  bool elements = false;  // Whose rows may have few numbers.
};

struct Header {
  Columns columns;
  int64_t line = 0;
  bool comment = false;
};

int CountNumbers(std::string_view text, char separator) {
  return std::ranges::count_if(SplitFields(text, separator), IsNumber);
}

bool HasNumbers(std::string_view text, int least) {
  return std::ranges::any_of(
      kSeparators, [&](char separator) { return CountNumbers(text, separator) >= least; });
}

bool IsPlainlyData(std::string_view text) {
  constexpr int kMoreNumbersThanATitleHas = 5;
  return HasNumbers(text, kMoreNumbersThanATitleHas);
}

bool MentionsRadians(const std::string& text) {
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(" \t,;:.|=()[]\""));
  return std::ranges::count(words, "rad") + std::ranges::count(words, "radians") > 0;
}

absl::StatusOr<Top> ReadTop(LineReader& lines, const ReadOptions& options) {
  Top top{.elements = HasElements(ParseHeader(options.columns, 0))};
  int enough_numbers = top.elements ? 2 : 0;
  size_t titles = 0;
  std::string_view text;
  while (top.rows.size() < kSampleRows && lines.Next(text)) {
    std::string plain(text);
    const bool normalised = NormaliseLine(plain);
    text = plain;
    const LineKind kind = ClassifyLine(text);
    if (kind == LineKind::kEmpty) continue;
    Line line{lines.number(), std::string(text), kind == LineKind::kComment};
    if (!line.comment && !HasNumbers(text, kRequiredRoles)) SeparateTouchingNumbers(line.text);
    const bool data =
        IsPlainlyData(line.text) || (top.elements && HasNumbers(line.text, enough_numbers));
    if (!data && top.rows.empty() && top.preamble.size() < kMostComments &&
        HasElements(ParseHeader(line.text, 0))) {
      top.elements = true;
      enough_numbers = line.comment ? 2 : 1;  // A title may follow a comment.
    }
    if (line.comment && data && top.numeric_comments.size() < kMostComments) {
      top.numeric_comments.push_back(line);
    }
    if (!line.comment && (!top.rows.empty() || data || ++titles > kMostTitles)) {
      top.normalised = top.normalised || normalised;
      top.rows.push_back(std::move(line));
    } else if (top.rows.empty()) {
      // The comments nearest to the rows are the ones that may name the columns.
      if (top.preamble.size() > kMostComments + titles) {
        top.preamble.erase(std::ranges::find(top.preamble, true, &Line::comment));
      }
      top.preamble.push_back(std::move(line));
    }
  }
  RETURN_IF_ERROR(lines.status());
  return top;
}

// Without the empty fields at its end.
size_t CountFields(std::string_view text, char separator) {
  std::vector<std::string_view> fields = SplitFields(text, separator);
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields.size();
}

// The one that makes the most numbers. Tabs count as blanks, unless a header is split by them:
// then a field may be empty, or hold a name with a space.
char ChooseSeparator(const Top& top) {
  const auto score = [&](char separator) {
    int numbers = 0;
    for (const Line& row : top.rows) numbers += CountNumbers(row.text, separator);
    return numbers;
  };
  for (const Line& line : top.preamble) {
    const size_t width = SplitFields(line.text, '\t').size();
    if (line.comment || width < (top.elements ? 2 : kRequiredRoles) || top.rows.empty()) continue;
    const auto fitting = std::ranges::count_if(top.rows, [&](const Line& row) {
      return SplitFields(row.text, '\t').size() == width && CountNumbers(row.text, '\t') > 0;
    });
    if (2 * fitting > std::ssize(top.rows)) return '\t';
  }
  return std::ranges::max(kSeparators, {}, score);
}

// That of most rows, and of the earlier one in a tie.
size_t UsualWidth(const std::vector<Line>& rows, char separator) {
  std::map<size_t, int> votes;
  size_t width = 0;
  for (const Line& row : rows) {
    const size_t fields = CountFields(row.text, separator);
    if (++votes[fields] > votes[width] || width == 0) width = fields;
  }
  return width;
}

// Comments that name a column each: "# 1 mass", "# Column 2: x [pc]".
std::optional<Header> FindNumberedComments(const std::vector<Line>& preamble) {
  std::string names;
  int count = 0;
  int64_t first_line = 0;
  for (const Line& line : preamble) {
    std::vector<std::string> words =
        absl::StrSplit(line.text, absl::ByAnyChar(" \t:.,()="), absl::SkipEmpty());
    if (!words.empty() && absl::StartsWithIgnoreCase(words[0], "col")) words.erase(words.begin());
    if (!line.comment || words.size() < 2 || words[0] != std::to_string(count + 1)) continue;
    if (count++ == 0) first_line = line.number;
    const bool unit = words.size() > 2 && words[2].starts_with('[') && words[2].ends_with(']');
    absl::StrAppend(&names, words[1], unit ? words[2] : "", ",");
  }
  Columns columns = ParseHeader(names, count);
  if (CountRequiredRoles(columns) < kRequiredRoles - 1) return std::nullopt;
  return Header{std::move(columns), first_line, true};
}

// Prose may mention x, y and z; a header names every role, or has the shape of a header.
std::optional<Header> AsHeader(const Line& line, size_t width) {
  Columns columns = ParseHeader(line.text, width);
  const int roles = CountRequiredRoles(columns);
  if (line.comment && roles == kRequiredRoles && columns.size() != width) {
    // "# Columns: x y z vx vy vz mass"
    Columns known = columns;
    std::erase_if(known, [](const Column& column) { return column.role == Role::kIgnored; });
    if (known.size() == width) columns = known;
  }
  const bool shaped = columns.size() == width || 2 * roles > std::ssize(columns);
  if (roles < kRequiredRoles && (roles < 3 || !shaped)) return std::nullopt;
  return Header{std::move(columns), line.number, line.comment};
}

// The last plain header; else the last in a comment, a complete one before any other.
std::optional<Header> FindHeader(const std::vector<Line>& preamble, size_t width) {
  const auto rank = [&](const Header& header) {
    return std::tuple(!header.comment, CountRequiredRoles(header.columns),
                      header.columns.size() == width);
  };
  std::optional<Header> best = FindNumberedComments(preamble);
  for (const Line& line : preamble) {
    std::optional<Header> header = AsHeader(line, width);
    if (header && (!best || rank(*header) >= rank(*best))) best = std::move(header);
  }
  return best;
}

// With no header below it, a line is a title only if it cannot be mistaken for a row.
bool IsTitle(const Line& line, char separator, size_t width) {
  const size_t fields = CountFields(line.text, separator);
  const size_t numbers = CountNumbers(line.text, separator);
  const auto digits = std::ranges::count_if(line.text, absl::ascii_isdigit);
  const auto letters =
      std::ranges::count_if(line.text, [](uint8_t c) { return absl::ascii_isalpha(c) || c > 127; });
  // "1024 bodies" may open a title, but a mass does not.
  const std::string_view first = SplitFields(line.text, separator).front();
  if (IsNumber(first) && (separator != kBlanks || !ParseWholeNumber(first))) return false;
  const std::string_view word(first.begin(), std::ranges::find_if_not(first, absl::ascii_isalpha));
  const bool opens_with_word = word.size() >= 3 && !IsNumber(word);
  return fields != width && 2 * numbers <= fields && (letters >= digits || opens_with_word);
}

// R's write.table gives each row a name in quotes, and that column no heading.
bool HasRowNames(const Layout& layout, size_t width) {
  const auto named = std::ranges::count_if(layout.rows, [&](const Line& row) {
    const auto quoted = [&](std::string_view field) {
      return field.data() > row.text.data() && field.data()[-1] == '"';
    };
    const auto fields = SplitFields(row.text, layout.separator);
    return !fields.empty() && quoted(fields[0]) && !std::ranges::all_of(fields, quoted);
  });
  return layout.columns.size() + 1 == width && 2 * named > std::ssize(layout.rows);
}

// The columns' units may be given only there.
void TakeUnitsRow(const std::string& row, Layout& layout) {
  const std::vector<std::string_view> cells = SplitFields(row, layout.separator);
  for (size_t i = 0; cells.size() == layout.columns.size() && i < cells.size(); ++i) {
    std::string& unit = layout.columns[i].unit;
    if (!unit.empty()) continue;
    unit = absl::AsciiStrToLower(std::string(cells[i]));
    std::erase_if(unit, [](char c) { return !absl::ascii_isalnum(c); });
  }
}

// Columns with no names: seven, or eight with a leading id, after any that are always empty.
absl::StatusOr<Columns> AssumeColumns(const Layout& layout, size_t width, const std::string& name) {
  size_t margin = width;
  const Line* example = &layout.rows.front();
  for (const Line& row : layout.rows) {
    const auto fields = SplitFields(row.text, layout.separator);
    const auto first = std::ranges::find_if_not(fields, &std::string_view::empty);
    margin = std::min<size_t>(margin, first - fields.begin());
    if (CountFields(example->text, layout.separator) != width) example = &row;
  }
  const size_t count = width - margin;
  if (count != kRequiredRoles && count != kRequiredRoles + 1) {
    const char* advice =
        count < kRequiredRoles ? ""
        : layout.separator == ','
            ? "; name them in a header or with --columns or, if commas also mark decimals, "
              "separate the columns with semicolons"
            : "; name them in a header or with --columns";
    return LineError(
        name, example->number,
        absl::StrCat(count, count == 1 ? " column" : " columns",
                     ", expected 7 (mass x y z vx vy vz) or 8 with a leading id", advice));
  }
  Columns columns = ParseHeader(
      count == kRequiredRoles ? "mass,x,y,z,vx,vy,vz" : "id,mass,x,y,z,vx,vy,vz", count);
  columns.insert(columns.begin(), margin, Column{});
  return columns;
}

}  // namespace

absl::Status LineError(const std::string& name, int64_t line, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(name, " line ", line, ": ", problem));
}

absl::StatusOr<Layout> FindLayout(LineReader& lines, const std::string& name,
                                  const ReadOptions& options) {
  ASSIGN_OR_RETURN(Top top, ReadTop(lines, options));
  // With no good row to go by, the lines that are there show the separator.
  const Top sample{.preamble = top.preamble,
                   .rows = top.rows.empty() ? top.preamble : top.rows,
                   .elements = top.elements};
  Layout layout{.separator = ChooseSeparator(sample)};
  layout.normalised = top.normalised;
  layout.numeric_comments = std::move(top.numeric_comments);
  const size_t width = UsualWidth(sample.rows, layout.separator);
  const std::optional<Header> header = FindHeader(top.preamble, width);
  const int64_t header_line = header && !header->comment ? header->line : 0;

  std::string units_row;
  for (Line& line : top.preamble) {
    if (const size_t mark = line.text.find_first_of(":=");
        line.comment && mark != std::string::npos &&
        absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(line.text.substr(0, mark)), "units")) {
      const size_t end = line.text.find_last_not_of(",; \t");
      layout.units = Line{line.number, line.text.substr(mark + 1, end - mark)};
    }
    if ((!header || line.number != header->line || !options.columns.empty()) &&
        MentionsRadians(line.text)) {
      layout.radians_line = line.number;
    }
    if (!header && options.columns.empty() && MentionsAnotherOrder(line.text)) {
      layout.notes.push_back(absl::StrCat(
          name, " line ", line.number, ": ", Quote(line.text),
          " suggests another order, but the columns are read as mass x y z vx vy vz; name them in "
          "a header or with --columns"));
    }
    if (line.number > header_line && IsUnitsRow(line.text)) {
      units_row = line.text;
      continue;
    }
    if (line.comment || line.number <= header_line) continue;
    if (header_line == 0) {
      const std::string_view text = Trim(line.text);
      const bool wordy = CountNumbers(text, layout.separator) == 0;
      // The row of a system's centre may be no more than a name and a mass.
      if (top.elements && !wordy && (!header || line.number > header->line) &&
          &line == &top.preamble.back()) {
        layout.rows.push_back(std::move(line));
        continue;
      }
      if (IsTitle(line, layout.separator, top.rows.empty() ? 0 : width)) continue;
      if (!options.columns.empty() && wordy && absl::ascii_isalpha(text[0]) &&
          &line == &top.preamble.back()) {
        continue;  // The header that the option replaces.
      }
      if (!layout.count && !top.rows.empty() && std::ranges::all_of(text, absl::ascii_isdigit)) {
        layout.count = Line{line.number, std::string(text)};
        continue;
      }
      if (wordy && !header && options.columns.empty() && !top.rows.empty() &&
          CountFields(text, layout.separator) == width) {
        return LineError(
            name, line.number,
            absl::StrCat(Quote(text),
                         " is ambiguous: it may be a header with unknown names, a title or a "
                         "damaged row. Name the columns mass x y z vx vy vz, pass "
                         "--columns, or start the line with #"));
      }
    }
    layout.rows.push_back(std::move(line));
  }
  std::ranges::move(top.rows, std::back_inserter(layout.rows));

  layout.named = header || !options.columns.empty();
  if (!options.columns.empty()) {
    layout.columns = ParseHeader(options.columns, width);
    if (const absl::Status status = CheckColumns(layout.columns); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("--columns: ", status.message()));
    }
  } else if (header) {
    layout.columns = header->columns;
    if (const absl::Status status = CheckColumns(layout.columns); !status.ok()) {
      return LineError(name, header->line, status.message());
    }
    TakeUnitsRow(units_row, layout);
    if (HasRowNames(layout, width)) layout.columns.insert(layout.columns.begin(), Column{});
  } else if (!layout.rows.empty()) {
    ASSIGN_OR_RETURN(layout.columns,
                     AssumeColumns(layout, UsualWidth(layout.rows, layout.separator), name));
  }
  return layout;
}

}  // namespace orrery::formats
