// Whether a text file was cut within its last number, which leaves a row that still reads.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_ENDING_H_
#define ORRERY_CLIENT_FORMATS_TEXT_ENDING_H_

#include <string_view>

#include "client/formats/text_layout.h"

namespace orrery::formats {

// `last` is a final line with no line end. True only if its last number lacks digits that the rows
// at the top, and the number before it, all have.
bool EndsWithinNumber(const Layout& layout, std::string_view last);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_ENDING_H_
