#include "client/cli/sweep_table.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/formats/line_reader.h"
#include "client/formats/output_file.h"
#include "client/formats/text_fields.h"

namespace orrery::cli {

std::string Cell(const SweepRow& row, const std::string& column) {
  const auto cell = row.find(column);
  return cell == row.end() ? "" : cell->second;
}

void Overwrite(const SweepRow& cells, SweepRow& row) {
  for (const auto& [column, cell] : cells) row[column] = cell;
}

absl::StatusOr<SweepTable> SweepTable::Read(const std::string& path) {
  SweepTable table;
  std::error_code ignored;
  if (formats::OutputFile::IsStream(path) || !std::filesystem::exists(path, ignored)) return table;
  ASSIGN_OR_RETURN(formats::InputFile file, formats::InputFile::Open(path));
  formats::LineReader lines(file);
  for (std::string_view line; lines.Next(line);) {
    if (formats::Trim(line).empty()) continue;
    Row cells;
    for (const std::string_view field : formats::SplitFields(line, ',')) {
      cells.push_back(absl::StrReplaceAll(std::string(field), {{"\"\"", "\""}}));
    }
    if (table.columns.empty()) {
      if (std::ranges::count(cells, "run") == 0 || std::ranges::count(cells, "state") == 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(path, " exists and is not a sweep's table; choose another name after -o"));
      }
      table.columns = std::move(cells);
    } else if (cells.size() != table.columns.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, " line ", lines.number(), ": ", cells.size(), " columns, expected ",
                       table.columns.size(), "; delete the line, and its run is done again"));
    } else {
      SweepRow& row = table.rows.emplace_back();
      for (size_t i = 0; i < cells.size(); ++i) row[table.columns[i]] = std::move(cells[i]);
    }
  }
  RETURN_IF_ERROR(lines.status());
  return table;
}

bool SweepTable::IsText(const std::string& column) {
  return column == "run" || column == "id" || column == "file" || column == "result" ||
         column == "device" || column == "message";
}

std::string SweepTable::ToCsv() const {
  std::string text = FormatCsvRow(columns);
  for (const SweepRow& row : rows) {
    Row cells;
    for (const std::string& column : columns) cells.push_back(Cell(row, column));
    text += FormatCsvRow(cells);
  }
  return text;
}

}  // namespace orrery::cli
