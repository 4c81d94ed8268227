// What a text file says of its units.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_

#include <string>

#include "absl/status/status.h"
#include "client/formats/reading.h"
#include "client/formats/text_layout.h"

namespace orrery::formats {

// As SettleUnits(), with what the header and the comments state. The snapshot holds the value of
// any column of G already. The columns' own units set nothing, but must fit those that are named.
absl::Status SettleTextUnits(const std::string& name, const Layout& layout,
                             const ReadOptions& options, Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_UNITS_H_
