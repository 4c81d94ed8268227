// A command's file of bodies.
#ifndef ORRERY_CLIENT_CLI_INPUT_H_
#define ORRERY_CLIENT_CLI_INPUT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/formats/formats.h"
#include "client/formats/grid.h"

namespace orrery::cli {

// The label in which a job keeps the sizes of its file's units.
inline constexpr const char* kUnitSizesLabel = "orrery.unit_sizes";
// The label that says that its softening is the one that all its bodies came with.
inline constexpr const char* kSofteningLabel = "orrery.softening_was_read";

// Reads the file and shows the reader's notes.
absl::StatusOr<formats::Reading> ReadInput(const std::string& path, const Arguments& arguments,
                                           Console& console);

// That of --grid. With no axes it has one point.
absl::StatusOr<formats::Grid> GridOf(const Arguments& arguments);

// The file's bodies, or its grid's, as a job takes them: without what the options replace or have
// no use for, and only those of --system.
absl::StatusOr<formats::Snapshot> ReadJobBodies(const std::string& path, const Arguments& arguments,
                                                Console& console);

// The softening that all the bodies have, if they have one. Not every integrator takes an array.
std::optional<double> CommonSoftening(const formats::Snapshot& bodies);

// The units, G, time, kernel and common softening of `bodies`, to merge into those that were given.
// The caller then leaves that softening's array out of the job.
Settings SettingsOf(const formats::Snapshot& bodies);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_INPUT_H_
