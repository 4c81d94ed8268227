// The command line, parsed.
#ifndef ORRERY_CLIENT_CLI_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/options.h"
#include "client/formats/reading.h"

namespace orrery::cli {

class Console;
struct Arguments;

using Command = absl::Status (*)(const Arguments& arguments, Console& console);

// The text of each job parameter that was given, by its flag without the dashes.
using Settings = std::map<std::string, std::string>;

// Each command reads the fields that it has options for.
struct Arguments {
  Command command = nullptr;  // Null if help or the version was asked for, and has been printed.
  bool json = false;
  bool quiet = false;

  // The address is empty if no server was named.
  client::ConnectOptions connect = {.address = ""};
  std::string token_file;

  // Bodies and jobs.
  std::vector<std::string> files;
  formats::ReadOptions read;
  Settings settings;
  std::string name;
  std::vector<std::string> labels;
  std::string request_id;
  std::vector<std::string> grid;
  std::optional<std::string> system;

  // Which jobs, or which device.
  std::string id;
  std::string group;
  std::string user;
  std::vector<std::string> states;
  int64_t limit = 50;

  // What to save.
  std::string output;
  std::string format;
  std::optional<formats::Coordinates> save_as;  // Default: the kind in `read.elements`.
  std::string diagnostics;
  std::string events;
  std::string outcomes;
  std::string save_dir;
  std::optional<int64_t> frame;
  std::optional<int64_t> first_frame;
  int64_t max_frames = 0;
  std::vector<std::string> fields;
  bool float32 = false;
  int64_t stride = 1;

  // Pictures.
  Settings picture;
  std::string port = "0";
  bool no_browser = false;

  std::string timeout;
  bool force = false;
  bool no_follow = false;
  bool no_wait = false;

  formats::Coordinates saved_coordinates() const { return save_as.value_or(read.elements); }
};

// Errors are INVALID_ARGUMENT.
absl::StatusOr<Arguments> ParseArguments(int argc, char** argv);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_ARGUMENTS_H_
