#include "server/main/command_line.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/log.h"

namespace orrery::server {
namespace {

constexpr std::array<std::pair<const char*, int64_t>, 8> kUnits = {{{"TiB", int64_t{1} << 40},
                                                                    {"GiB", 1 << 30},
                                                                    {"MiB", 1 << 20},
                                                                    {"KiB", 1 << 10},
                                                                    {"TB", 1'000'000'000'000},
                                                                    {"GB", 1'000'000'000},
                                                                    {"MB", 1'000'000},
                                                                    {"kB", 1'000}}};

absl::CommandLineFlag* Find(const std::string& name, const std::vector<FlagGroup>& groups) {
  const std::string dashed = absl::StrReplaceAll(name, {{"_", "-"}});
  for (const FlagGroup& group : groups) {
    if (std::ranges::count(group.flags, dashed) == 0) continue;
    return absl::FindCommandLineFlag(absl::StrReplaceAll(name, {{"-", "_"}}));
  }
  return nullptr;
}

const char* Placeholder(const absl::CommandLineFlag& flag) {
  if (flag.IsOfType<bool>()) return "";
  if (flag.IsOfType<absl::Duration>()) return " DURATION";
  if (flag.IsOfType<Bytes>()) return " BYTES";
  return flag.IsOfType<std::string>() ? " TEXT" : " NUMBER";
}

std::string Wrapped(const std::string& text) {
  constexpr size_t kColumns = 80;
  const std::string indent(5, ' ');
  std::string lines;
  std::string line = indent;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (line.size() + word.size() >= kColumns) lines += std::exchange(line, indent) + '\n';
    absl::StrAppend(&line, " ", word);
  }
  return lines + line + '\n';
}

}  // namespace

absl::StatusOr<CommandLine> ParseCommandLine(std::span<char* const> arguments,
                                             const std::vector<FlagGroup>& groups) {
  CommandLine line;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = arguments[i];
    if (argument == "--help" || argument == "-h") {
      line.help = true;
    } else if (argument == "--version") {
      line.version = true;
    } else if (!argument.starts_with('-')) {
      line.words.push_back(argument);
    } else {
      const size_t equals = argument.find('=');
      const std::string name = argument.substr(0, equals);
      absl::CommandLineFlag* flag = name.starts_with("--") ? Find(name.substr(2), groups) : nullptr;
      if (flag == nullptr) return absl::InvalidArgumentError("unknown flag " + Quoted(name));
      std::string value = "true";
      if (equals != std::string::npos) {
        value = argument.substr(equals + 1);
      } else if (!flag->IsOfType<bool>()) {
        if (++i == arguments.size() || std::string_view(arguments[i]).starts_with("--")) {
          return absl::InvalidArgumentError(name + " needs a value");
        }
        value = arguments[i];
      }
      if (std::string unused; !flag->ParseFrom(value, &unused)) {
        return absl::InvalidArgumentError(absl::StrCat(
            name, ": cannot read ", Quoted(value), "; expected ",
            flag->IsOfType<bool>() ? "true or false"
            : flag->IsOfType<absl::Duration>()
                ? "a duration with its unit, such as 0.5s, 10m or 24h"
            : flag->IsOfType<Bytes>() ? "a whole number of bytes, such as 4096 or 100GiB"
                                      : "a whole number"));
      }
    }
  }
  return line;
}

std::string DescribeFlags(const std::vector<FlagGroup>& groups) {
  std::string text;
  for (const FlagGroup& group : groups) {
    absl::StrAppend(&text, "\n", group.heading, ":\n");
    for (const std::string& name : group.flags) {
      const absl::CommandLineFlag& flag = *Find(name, groups);
      const bool has_default = !flag.IsOfType<bool>() && !flag.DefaultValue().empty();
      absl::StrAppend(&text, "  --", name, Placeholder(flag),
                      has_default ? absl::StrCat("  (default ", flag.DefaultValue(), ")") : "",
                      "\n", Wrapped(flag.Help()));
    }
  }
  return text;
}

bool AbslParseFlag(absl::string_view text, Bytes* bytes, std::string* /*error*/) {
  int64_t scale = 1;
  for (const auto& [unit, size] : kUnits) {
    if (scale == 1 && absl::ConsumeSuffix(&text, unit)) scale = size;
  }
  int64_t count = 0;
  if (!absl::SimpleAtoi(text, &count) || count < 0 ||
      count > std::numeric_limits<int64_t>::max() / scale) {
    return false;
  }
  bytes->value = count * scale;
  return true;
}

std::string AbslUnparseFlag(Bytes bytes) {
  for (const auto& [unit, size] : kUnits) {
    if (bytes.value > 0 && bytes.value % size == 0) return absl::StrCat(bytes.value / size, unit);
  }
  return absl::StrCat(bytes.value);
}

}  // namespace orrery::server
