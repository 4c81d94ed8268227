// The rows that programs write, read in one pass. They are nearly all of any large file.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_PLAIN_ROWS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_PLAIN_ROWS_H_

#include <string_view>

#include "client/formats/snapshot.h"
#include "client/formats/text_layout.h"

namespace orrery::formats {

// Adds the body of a row that has a sound, bare number with a decimal point or none in each column,
// and nothing else. For any other row it changes nothing and returns false, and the full reader,
// which would have given the same body, must take it. `bodies` has had its first from that one.
bool AddPlainRow(std::string_view line, const Layout& layout, Snapshot& bodies);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_PLAIN_ROWS_H_
