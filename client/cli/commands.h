// The subcommands. Each prints its own result; main() prints the error that it returns.
#ifndef ORRERY_CLIENT_CLI_COMMANDS_H_
#define ORRERY_CLIENT_CLI_COMMANDS_H_

#include "absl/status/status.h"
#include "client/cli/arguments.h"

namespace orrery::cli {

// run_commands.cc
absl::Status Run(const Arguments& arguments, Console& console);
absl::Status Forces(const Arguments& arguments, Console& console);
absl::Status Submit(const Arguments& arguments, Console& console);

// job_commands.cc
absl::Status Get(const Arguments& arguments, Console& console);
absl::Status List(const Arguments& arguments, Console& console);
absl::Status Wait(const Arguments& arguments, Console& console);
absl::Status Cancel(const Arguments& arguments, Console& console);
absl::Status Pause(const Arguments& arguments, Console& console);
absl::Status Resume(const Arguments& arguments, Console& console);
absl::Status Continue(const Arguments& arguments, Console& console);
absl::Status Delete(const Arguments& arguments, Console& console);

// frame_commands.cc
absl::Status Watch(const Arguments& arguments, Console& console);
absl::Status Fetch(const Arguments& arguments, Console& console);

// device_commands.cc
absl::Status Devices(const Arguments& arguments, Console& console);
absl::Status Drain(const Arguments& arguments, Console& console);
absl::Status Undrain(const Arguments& arguments, Console& console);

// file_commands.cc
absl::Status Info(const Arguments& arguments, Console& console);
absl::Status Convert(const Arguments& arguments, Console& console);

// sweep_command.cc
absl::Status Sweep(const Arguments& arguments, Console& console);

// render_command.cc
absl::Status Render(const Arguments& arguments, Console& console);

// ui_command.cc
absl::Status Ui(const Arguments& arguments, Console& console);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_COMMANDS_H_
