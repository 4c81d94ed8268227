// What becomes of the units and G that a file states, beside --units and --G, in every format.
#ifndef ORRERY_CLIENT_FORMATS_UNIT_RULES_H_
#define ORRERY_CLIENT_FORMATS_UNIT_RULES_H_

#include <string>

#include "absl/status/status.h"
#include "client/formats/reading.h"

namespace orrery::formats {

// Whether two values of G agree as well as editions of the constants do.
bool SameGravity(double one, double other);

// Completes what the snapshot has of its units' name, their sizes and G, and applies the options.
// Nothing is converted, so other units are refused. Another G replaces the file's, with a note.
absl::Status SettleUnits(const std::string& name, const ReadOptions& options, Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_UNIT_RULES_H_
