// Reads and writes files of bodies, in whichever format they have. Any thread may call these.
#ifndef ORRERY_CLIENT_FORMATS_FORMATS_H_
#define ORRERY_CLIENT_FORMATS_FORMATS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/reading.h"
#include "client/formats/snapshot.h"
#include "client/formats/writing.h"

namespace orrery::formats {

// Tells the format from the content. Errors are INVALID_ARGUMENT, and name the file.
absl::StatusOr<Reading> ReadBodies(const std::string& path, const ReadOptions& options = {});

// Writes the arrays that `snapshot` has, in the format that the options or the extension name; a
// pipe with no extension, or "-", gets CSV. The file holds its old bytes or all of the new.
// Returns what was dropped, changed or reordered, for the user to see.
absl::StatusOr<std::vector<std::string>> WriteBodies(const std::string& path,
                                                     const Snapshot& snapshot,
                                                     const WriteOptions& options = {});

// INVALID_ARGUMENT if WriteBodies() could not start now. Changes nothing. `whole` says that there
// will be masses, positions and velocities.
absl::Status CheckWritable(const std::string& path, const WriteOptions& options = {},
                           bool whole = true);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_FORMATS_H_
