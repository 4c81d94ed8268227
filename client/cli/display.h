// Numbers, tables and other people's text, made fit for a terminal or a CSV file.
#ifndef ORRERY_CLIENT_CLI_DISPLAY_H_
#define ORRERY_CLIENT_CLI_DISPLAY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace orrery::cli {

using Row = std::vector<std::string>;

// Writes control characters, direction overrides and broken UTF-8 as \xNN.
std::string Printable(std::string_view text);

absl::Status CheckUtf8(std::string_view text);

// As a shell would need it typed.
std::string ShellWord(const std::string& text);

// At most `width` characters, the last three being dots if it had more.
std::string Shorten(const std::string& text, size_t width);

std::string FormatCount(int64_t count);     // 1,048,576
std::string FormatBytes(int64_t bytes);     // 1.5 GiB
std::string FormatSeconds(double seconds);  // 12 ms, 4.2 s, 3 min 20 s
std::string FormatExact(double value);      // Reads back as the same bits.
std::string Counted(int64_t count, const char* one, const char* many);  // 1 body, 2 bodies

// Aligned columns, each cell made printable.
std::string FormatTable(const std::vector<Row>& rows);

// One line. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string FormatCsvRow(const Row& cells);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_DISPLAY_H_
