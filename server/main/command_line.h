// Sets Abseil flags from arguments that are spelled with dashes. Abseil's own parser knows only
// underscores, and ends the process with status 1.
#ifndef ORRERY_SERVER_MAIN_COMMAND_LINE_H_
#define ORRERY_SERVER_MAIN_COMMAND_LINE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace orrery::server {

// A heading of --help and the flags under it, with dashes. No other flag is accepted.
struct FlagGroup {
  const char* heading;
  std::vector<std::string> flags;
};

struct CommandLine {
  std::vector<std::string> words;  // The arguments that are no flags.
  bool help = false;
  bool version = false;
};

// Takes --name=value, --name value, and --name for a switch. Errors are INVALID_ARGUMENT.
absl::StatusOr<CommandLine> ParseCommandLine(std::span<char* const> arguments,
                                             const std::vector<FlagGroup>& groups);

std::string DescribeFlags(const std::vector<FlagGroup>& groups);

// A flag's type: a whole number that is not negative, such as 4096, 64KiB, 100GiB or 2GB.
struct Bytes {
  int64_t value = 0;
};
bool AbslParseFlag(absl::string_view text, Bytes* bytes, std::string* error);
std::string AbslUnparseFlag(Bytes bytes);

}  // namespace orrery::server

#endif  // ORRERY_SERVER_MAIN_COMMAND_LINE_H_
