// A command's file of bodies.
#ifndef ORRERY_CLIENT_CLI_INPUT_H_
#define ORRERY_CLIENT_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/formats/formats.h"

namespace orrery::cli {

// Reads the file and shows the reader's notes.
inline absl::StatusOr<formats::Reading> ReadInput(const std::string& path,
                                                  const Arguments& arguments, Console& console) {
  absl::StatusOr<formats::Reading> reading = formats::ReadBodies(path, arguments.read);
  if (reading.ok()) {
    for (const std::string& note : reading->notes) console.Warn(note);
  }
  return reading;
}

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_INPUT_H_
