// Tables of orbital elements: their headers, their cells, and the bodies that they make.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_ELEMENTS_H_
#define ORRERY_CLIENT_FORMATS_TEXT_ELEMENTS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/formats/reading.h"
#include "client/formats/text_layout.h"

namespace orrery::formats {

// Gives columns Role::kElement, if they are a header of elements. Beside positions or velocities,
// names such as a, e and i mean other things.
void NameElements(Columns& columns);
bool HasElements(const Columns& columns);

// Refuses names that could mean two things, and a header with no mass.
absl::Status CheckElementColumns(const Columns& columns);

// Whether a cell stands for no value, as in the row of a system's centre.
bool IsBlankCell(std::string_view cell);

// Sets the positions and velocities from `reading.orbits`, whose angles are as the file has them
// and become degrees. `lines` has each body's.
absl::Status PlaceBodies(const std::string& name, const Layout& layout, const ReadOptions& options,
                         std::span<const int64_t> lines, Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_ELEMENTS_H_
