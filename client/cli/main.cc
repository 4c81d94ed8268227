// orrery: the command line.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <new>
#include <span>
#include <string_view>

#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cli/interrupt.h"
#include "client/cli/json.h"
#include "client/formats/output_file.h"

namespace orrery::cli {
namespace {

int ExitStatus(const absl::Status& status) {
  if (status.ok()) return 0;
  return absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) || absl::IsNotFound(status)
             ? 2
             : 1;
}

absl::Status RunCommand(const Arguments& arguments, Console& console) {
  const auto streams = std::ranges::count_if(
      std::array{arguments.output, arguments.diagnostics, arguments.events, arguments.outcomes},
      formats::OutputFile::IsStandardOutput);
  if (streams + arguments.json > 1) {
    return absl::InvalidArgumentError(
        "only one of --json, -o, --diagnostics, --events and --outcomes can have stdout");
  }
  if (streams > 0) console.YieldStdout();
  try {
    return arguments.command(arguments, console);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory: the bodies take about 70 bytes each here");
  }
}

int Main(int argc, char** argv) {
  // Whatever gRPC would log comes back in a status too.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  // Past `ulimit -f` a write should fail, and leave the chance to save elsewhere.
  std::signal(SIGXFSZ, SIG_IGN);

  const absl::StatusOr<Arguments> arguments = ParseArguments(argc, argv);
  if (arguments.ok() && arguments->command == nullptr) return 0;
  Console console(arguments.ok() && arguments->quiet);
  absl::Status status = arguments.ok() ? RunCommand(*arguments, console) : arguments.status();
  status.Update(console.status());
  console.EndProgress();
  if (!status.ok()) {
    const bool json = std::ranges::count(std::span(argv, argc), std::string_view("--json")) > 0;
    if (json && !console.printed_result()) console.Result(ErrorJson(status));
    if (Interrupted() && absl::IsCancelled(status)) {
      console.Note(std::string(status.message()));
    } else {
      console.Error(std::string(status.message()));
    }
  }
  ResendInterrupt();
  return ExitStatus(status);
}

}  // namespace
}  // namespace orrery::cli

int main(int argc, char** argv) { return orrery::cli::Main(argc, argv); }
