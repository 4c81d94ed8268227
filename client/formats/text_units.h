// What a text file says of its units.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_

#include <string>

#include "absl/status/status.h"
#include "client/formats/reading.h"
#include "client/formats/text_layout.h"

namespace orrery::formats {

// Sets the snapshot's units and G from the options and the file, whose column of G it may hold
// already. Refuses units that contradict each other, as nothing is converted.
absl::Status SettleUnits(const std::string& name, const Layout& layout, const ReadOptions& options,
                         Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_
