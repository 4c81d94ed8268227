#include "client/formats/text_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/systems.h"
#include "client/formats/text_dialects.h"
#include "client/formats/text_elements.h"
#include "client/formats/text_ending.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_layout.h"
#include "client/formats/text_numbers.h"
#include "client/formats/text_plain_rows.h"
#include "client/formats/text_units.h"

namespace orrery::formats {
namespace {

constexpr size_t kLinesListed = 8;
constexpr const char* kNameTheColumns = "name the columns in a header or with --columns";

std::string ListLines(const std::vector<int64_t>& lines) {
  return absl::StrCat(lines.size() == 1 ? "line " : "lines ", absl::StrJoin(lines, ", "),
                      lines.size() == kLinesListed ? ", ..." : "");
}

// Turns rows into bodies.
class RowReader {
 public:
  RowReader(const std::string& name, Layout layout, const ReadOptions& options)
      : name_(name), layout_(std::move(layout)), options_(options), numbers_(options.decimal_mark) {
    elements_ = HasElements(layout_.columns);
    if (options.elements != Coordinates::kCartesian) reading_.elements = options.elements;
    DropNameColumns();
    DropForeignRadii();
  }

  absl::StatusOr<Reading> ReadAll(LineReader& lines, int64_t file_bytes) && {
    Reserve(file_bytes);
    for (const Line& row : layout_.rows) Add(row.text, row.number);
    for (const Line& comment : layout_.numeric_comments) CheckComment(comment.text, comment.number);
    std::string_view text;
    std::string plain;
    // After a bad row it goes on only far enough to list some more.
    while ((options_.skip_bad_rows || bad_lines_.size() < kLinesListed) && lines.Next(text)) {
      if (layout_.normalised && NormaliseLine(plain.assign(text))) text = plain;
      if (numbers_.knows_points() && !reading_.snapshot.position.empty() &&
          AddPlainRow(text, layout_, reading_.snapshot)) {
        continue;
      }
      const LineKind kind = ClassifyLine(text);
      if (kind == LineKind::kContent) Add(text, lines.number());
      if (kind == LineKind::kComment) CheckComment(text, lines.number());
    }
    RETURN_IF_ERROR(lines.status());
    RETURN_IF_ERROR(CheckWhole());
    AddNotes();
    if (EndsWithinNumber(layout_, lines.unended())) {
      reading_.notes.push_back(absl::StrCat(name_, " line ", lines.number(),
                                            ": its last number is shorter than those above, and no "
                                            "line end follows; the file may be cut short"));
    }
    RETURN_IF_ERROR(SettleTextUnits(name_, layout_, options_, reading_));
    GroupSystems();
    if (elements_) RETURN_IF_ERROR(PlaceBodies(name_, layout_, options_, lines_, reading_));
    return std::move(reading_);
  }

 private:
  // Ids and types are whole numbers. A column of names in their place is not an error.
  void DropNameColumns() {
    for (size_t index = 0; index < layout_.columns.size(); ++index) {
      Role& role = layout_.columns[index].role;
      const auto holds_name = [&](const Line& row) {
        SplitFields(row.text, layout_.separator, fields_);
        if (index >= fields_.size() || fields_[index].empty()) return layout_.named;
        return !IsNumber(fields_[index]);
      };
      if ((role == Role::kId || role == Role::kType || role == Role::kRadius) &&
          2 * std::ranges::count_if(layout_.rows, holds_name) > std::ssize(layout_.rows)) {
        role = Role::kIgnored;
      }
    }
  }

  // Tables of planets often give radii in km beside positions in au.
  void DropForeignRadii() {
    const auto x = std::ranges::find_if(layout_.columns, [](const Column& c) {
      return c.role == Role::kX ||
             (c.role == Role::kElement && Family(c.element) == Element::kAxis &&
              c.element != Element::kPeriod);
    });
    const auto radius = std::ranges::find(layout_.columns, Role::kRadius, &Column::role);
    if (x == layout_.columns.end() || radius == layout_.columns.end()) return;
    if (x->unit.empty() || radius->unit.empty() || x->unit == radius->unit) return;
    radius->role = Role::kIgnored;
    layout_.notes.push_back(absl::StrCat(name_, ": the radii are in ", radius->unit,
                                         " and other lengths in ", x->unit,
                                         "; convert them if bodies are to collide"));
  }

  // Saves copying the arrays as they grow. A bound keeps a misleading first row from mattering.
  void Reserve(int64_t file_bytes) {
    if (layout_.rows.empty()) return;
    const size_t rows = file_bytes / (layout_.rows.back().text.size() + 1);
    const size_t bodies = std::min<size_t>(rows + rows / 8, 1 << 24);
    ReserveHuge(reading_.snapshot.mass, bodies);
    ReserveHuge(reading_.snapshot.position, 3 * bodies);
    ReserveHuge(reading_.snapshot.velocity, 3 * bodies);
  }

  // Sets fields_, and returns whether there is one for each column.
  bool Split(std::string_view text) {
    const size_t width = layout_.columns.size();
    SplitFields(text, layout_.separator, fields_);
    while (fields_.size() > width && fields_.back().empty()) fields_.pop_back();
    // The row of a system's centre may end where its elements would start.
    while (elements_ && fields_.size() < width &&
           layout_.columns[fields_.size()].role >= Role::kElement) {
      fields_.emplace_back();
    }
    return fields_.size() == width;
  }

  // A dialect may first show far down a file. Only rows that do not fit pay for the search.
  bool SplitAnotherWay(std::string_view text) {
    rewritten_ = text;
    if (NormaliseLine(rewritten_) && Split(rewritten_)) return true;
    SeparateTouchingNumbers(rewritten_);
    return Split(rewritten_);
  }

  // Where rows start with a name or an id, "#2" may be one.
  void CheckComment(std::string_view text, int64_t line) {
    const Columns& columns = layout_.columns;
    const auto required = [](const Column& c) { return static_cast<int>(c.role) < kRequiredRoles; };
    if (columns.empty() || required(columns[0]) || !Split(text)) return;
    for (size_t index = 0; index < columns.size(); ++index) {
      if (required(columns[index]) && !IsNumber(fields_[index])) return;
    }
    if (commented_rows_.size() < kLinesListed) commented_rows_.push_back(line);
  }

  void Add(std::string_view text, int64_t line) {
    const std::string problem = TryToAdd(text, line);
    if (problem.empty()) return;
    if (reading_.skipped_rows++ == 0) first_problem_ = absl::StrCat("line ", line, problem);
    if (bad_lines_.size() < kLinesListed) bad_lines_.push_back(line);
  }

  // Returns what is wrong with the row, to follow "line N"; empty if it became a body.
  std::string TryToAdd(std::string_view text, int64_t line) {
    const Columns& columns = layout_.columns;
    if (!Split(text) && !SplitAnotherWay(text)) {
      if (std::ranges::count(text, '"') % 2 == 1) {
        return ": a quote is not closed on this line, and a cell cannot span lines";
      }
      return absl::StrCat(": ", fields_.size(), fields_.size() == 1 ? " column" : " columns",
                          ", expected ", columns.size(), " (", DescribeColumns(columns), ")");
    }
    std::array<double, static_cast<int>(Role::kIgnored)> values;
    values.fill(NAN);
    std::optional<int64_t> id;
    std::optional<int64_t> type;
    std::string_view system;
    Orbit orbit;
    for (size_t index = 0; index < columns.size(); ++index) {
      const Role role = columns[index].role;
      const std::string_view field = fields_[index];
      if (elements_ && role == Role::kIgnored &&
          absl::EqualsIgnoreCase(std::string(field), "total")) {
        return Complain(index, "marks a row of sums, which is no body");
      }
      if (role == Role::kIgnored || (role == Role::kElement && IsBlankCell(field))) continue;
      if (role == Role::kId) {
        id = ParseWholeNumber(field);
        if (id) continue;
        if (!layout_.named && IsNumber(field) && reading_.snapshot.mass.empty()) {
          return Complain(index, absl::StrCat("is not a whole number, so these 8 columns are "
                                              "ambiguous; ",
                                              kNameTheColumns));
        }
        return Complain(index, "is not a whole number from -2^63 to 2^63 - 1");
      }
      if (role == Role::kType) {
        type = ParseWholeNumber(field);
        if (type && std::in_range<int32_t>(*type)) continue;
        return Complain(index, "is not a whole number of at most 32 bits");
      }
      if (role == Role::kSystem) {
        system = field;
        if (!system.empty()) continue;
        return Complain(index, "");
      }
      const std::optional<double> value = numbers_.Parse(field, line);
      if (!value) return Complain(index, "is not a number");
      if (std::isnan(*value)) return Complain(index, "is NaN, not a finite number");
      if (std::isinf(*value)) return Complain(index, "is infinite, not a finite number");
      if (role == Role::kMass && *value < 0) return Complain(index, "is a negative mass");
      if ((role == Role::kSoftening || role == Role::kRadius) && *value < 0) {
        return Complain(index, "is a negative length");
      }
      if (role == Role::kElement) orbit.Set(columns[index].element, *value);
      if (role == Role::kJacobi && !lines_.empty() &&
          (*value == 1) != (reading_.elements == Coordinates::kJacobi)) {
        return Complain(index, "must be the same in every row");
      }
      if ((role == Role::kAbsorbed || role == Role::kJacobi) && *value != 0 && *value != 1) {
        return Complain(index, "is neither 0 nor 1");
      }
      if (const double known = reading_.snapshot.gravitational_constant;
          role == Role::kGravity && (*value <= 0 || (known > 0 && *value != known))) {
        return Complain(index, "must be positive, and the same in every row");
      }
      values[static_cast<int>(role)] = *value;
    }
    Snapshot& snapshot = reading_.snapshot;
    const auto of = [&](Role role) { return values[static_cast<int>(role)]; };
    snapshot.mass.push_back(of(Role::kMass));
    if (elements_) {
      reading_.orbits.push_back(orbit);
      lines_.push_back(line);
      if (of(Role::kJacobi) == 1) reading_.elements = Coordinates::kJacobi;
      if (of(Role::kJacobi) == 0) reading_.elements = Coordinates::kHeliocentric;
    } else {
      snapshot.position.insert(snapshot.position.end(), values.begin() + 1, values.begin() + 4);
      snapshot.velocity.insert(snapshot.velocity.end(), values.begin() + 4, values.begin() + 7);
    }
    if (id) snapshot.id.push_back(*id);
    if (type) snapshot.type.push_back(static_cast<int32_t>(*type));
    if (!std::isnan(of(Role::kSoftening))) snapshot.softening.push_back(of(Role::kSoftening));
    if (!std::isnan(of(Role::kRadius))) snapshot.radius.push_back(of(Role::kRadius));
    if (!std::isnan(of(Role::kAbsorbed))) snapshot.absorbed.push_back(of(Role::kAbsorbed) != 0);
    if (!std::isnan(of(Role::kGravity))) snapshot.gravitational_constant = of(Role::kGravity);
    if (!system.empty()) systems_.Add(system, snapshot);
    return "";
  }

  std::string Complain(size_t index, const std::string& complaint) const {
    return absl::StrCat(
        ", column ", index + 1, " (", layout_.columns[index].name, "): ",
        fields_[index].empty() ? "the value is missing" : Quote(fields_[index]) + " " + complaint);
  }

  absl::Status CheckWhole() const {
    const Snapshot& snapshot = reading_.snapshot;
    if (!bad_lines_.empty() && (!options_.skip_bad_rows || snapshot.mass.empty())) {
      const std::string advice = snapshot.mass.empty()
                                     ? ""
                                     : absl::StrCat(". Mend ", ListLines(bad_lines_),
                                                    ", or pass --skip-bad-rows to leave ",
                                                    bad_lines_.size() == 1 ? "it" : "them", " out");
      return absl::InvalidArgumentError(absl::StrCat(name_, " ", first_problem_, advice));
    }
    if (snapshot.mass.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          name_, " holds no bodies; expected rows of 7 numbers (mass x y z vx vy vz)"));
    }
    if (const std::string doubt = numbers_.Doubt(); !doubt.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(name_, " ", doubt));
    }
    const int64_t rows = snapshot.size() + reading_.skipped_rows;
    if (layout_.count && ParseWholeNumber(layout_.count->text) != rows) {
      return LineError(name_, layout_.count->number,
                       absl::StrCat(Quote(layout_.count->text),
                                    " is neither a body nor the count of "
                                    "the ",
                                    rows, " rows below it; mend it, or start it with #"));
    }
    // 0 and -1 stand for "no id". Any other number in every row is as likely an equal mass.
    if (!layout_.named && snapshot.id.size() > 1 && snapshot.id[0] > 0 &&
        std::ranges::count(snapshot.id, snapshot.id[0]) == snapshot.size()) {
      return LineError(
          name_, layout_.rows.front().number,
          absl::StrCat("the first of 8 columns is ", snapshot.id[0],
                       " in every row, so it is ambiguous: an id or a mass; ", kNameTheColumns));
    }
    return absl::OkStatus();
  }

  void GroupSystems() {
    const std::vector<int64_t> order = GroupingOrder(reading_.snapshot.system);
    if (order.empty()) return;
    reading_.snapshot = Select(reading_.snapshot, order);
    const auto reorder = [&](auto& values) {
      const auto before = values;
      for (size_t i = 0; i < values.size(); ++i) values[i] = before[order[i]];
    };
    reorder(reading_.orbits);
    reorder(lines_);
  }

  void AddNotes() {
    reading_.notes = std::move(layout_.notes);
    if (!commented_rows_.empty()) {
      reading_.notes.push_back(absl::StrCat(
          name_, " ", ListLines(commented_rows_),
          ": left out as a comment, but has the columns of a body; if the mark is part of a "
          "name, put the name in quotes"));
    }
    Columns ignored;
    for (const Column& column : layout_.columns) {
      if (column.role == Role::kIgnored && !column.name.empty()) ignored.push_back(column);
    }
    if (!ignored.empty()) {
      reading_.notes.push_back(
          absl::StrCat(name_, ": columns not used: ", DescribeColumns(ignored)));
    }
    if (!bad_lines_.empty()) {
      reading_.notes.push_back(absl::StrCat(name_, ": skipped ", reading_.skipped_rows, " of ",
                                            reading_.skipped_rows + reading_.snapshot.size(),
                                            " rows (", ListLines(bad_lines_), ")"));
    }
  }

  const std::string& name_;
  Layout layout_;
  const ReadOptions& options_;
  NumberReader numbers_;
  SystemLabeller systems_;
  bool elements_ = false;
  std::vector<int64_t> lines_;  // Of the bodies, if they are given as elements.
  std::vector<std::string_view> fields_;
  std::string rewritten_;  // What fields_ may point into.
  Reading reading_;
  std::string first_problem_;
  std::vector<int64_t> bad_lines_;
  std::vector<int64_t> commented_rows_;
};

}  // namespace

absl::StatusOr<Reading> ReadText(InputFile& file, const ReadOptions& options) {
  LineReader lines(file);
  ASSIGN_OR_RETURN(Layout layout, FindLayout(lines, file.name(), options));
  return RowReader(file.name(), std::move(layout), options).ReadAll(lines, file.size());
}

}  // namespace orrery::formats
