// A sweep's table: its result, and its memory of what is done.
#ifndef ORRERY_CLIENT_CLI_SWEEP_TABLE_H_
#define ORRERY_CLIENT_CLI_SWEEP_TABLE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace orrery::cli {

// Cells by column. The column "run" holds a run's key.
using SweepRow = std::map<std::string, std::string>;

// Empty if the row has no such cell.
std::string Cell(const SweepRow& row, const std::string& column);

void Overwrite(const SweepRow& cells, SweepRow& row);

struct SweepTable {
  // Empty if there is no such file. Any file but a sweep's table is INVALID_ARGUMENT, so that it
  // is not overwritten.
  static absl::StatusOr<SweepTable> Read(const std::string& path);

  // Whether a column's cells are text even when they look like numbers.
  static bool IsText(const std::string& column);

  std::string ToCsv() const;

  std::vector<std::string> columns;
  std::vector<SweepRow> rows;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_TABLE_H_
