// The options that make up a JobSpec. One table serves run, submit, forces and sweep.
#ifndef ORRERY_CLIENT_CLI_PARAMETERS_H_
#define ORRERY_CLIENT_CLI_PARAMETERS_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"

namespace orrery::v1 {
class JobSpec;
}  // namespace orrery::v1

namespace orrery::cli {

// The label in which a job keeps its --grid, with spaces between the axes.
inline constexpr const char* kGridLabel = "orrery.grid";

struct Parameter {
  enum Kind {
    kShapesResult,  // A sweep's run with another value is another run.
    kScheduling,    // It changes only when the job runs.
    kList,          // It shapes the result, and its value has commas, so it cannot be swept.
    kRepeated,      // Like kList, and the flag may come again: its values are joined by semicolons.
  };

  const char* name;
  const char* value_name;  // Empty for a flag that takes no value.
  const char* section;     // Of the help.
  const char* help;
  absl::Status (*set)(const std::string& text, v1::JobSpec& spec);
  Kind kind = kShapesResult;
};

std::span<const Parameter> Parameters();

// `name` must be one of the table's.
const Parameter& FindParameter(const std::string& name);

// Sets the fields that `settings` name. Errors are INVALID_ARGUMENT and name the flag.
absl::Status ApplySettings(const Settings& settings, v1::JobSpec& spec);

// A whole spec, for the source, name, labels and group of `arguments`. It refuses what is missing
// or contradicts itself; the server checks its own limits.
absl::StatusOr<v1::JobSpec> MakeSpec(const Arguments& arguments, const Settings& settings,
                                     bool forces_only = false);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_PARAMETERS_H_
