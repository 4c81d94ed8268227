// A command's file of bodies.
#ifndef ORRERY_CLIENT_CLI_INPUT_H_
#define ORRERY_CLIENT_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/formats/formats.h"

namespace orrery::cli {

// Reads the file and shows the reader's notes. A softening on the command line replaces the file's.
inline absl::StatusOr<formats::Reading> ReadInput(const std::string& path,
                                                  const Arguments& arguments, Console& console) {
  absl::StatusOr<formats::Reading> reading = formats::ReadBodies(path, arguments.read);
  if (!reading.ok()) return reading;
  for (const std::string& note : reading->notes) console.Warn(note);
  for (const std::string flag : {"softening", "type-softening"}) {
    if (reading->snapshot.softening.empty() || !arguments.settings.contains(flag)) continue;
    console.Warn(absl::StrCat(path, ": --", flag, " replaces the file's softenings"));
    reading->snapshot.softening = {};
  }
  return reading;
}

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_INPUT_H_
