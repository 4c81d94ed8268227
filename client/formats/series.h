// Names with {frame} in them, which stand for a file for each frame.
#ifndef ORRERY_CLIENT_FORMATS_SERIES_H_
#define ORRERY_CLIENT_FORMATS_SERIES_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace orrery::formats {

bool IsSeries(const std::string& pattern);

// With the number in four digits or more. A name without {frame} stays as it is.
std::string FramePath(const std::string& pattern, int64_t frame);

// Whether writing `pattern`, or any frame of it, would replace the file `path`, by whatever links.
bool WouldReplace(const std::string& pattern, const std::string& path);

// A warning of the series' files whose frames are `stale`, if there are any.
std::optional<std::string> DescribeLeftovers(const std::string& pattern,
                                             const std::function<bool(int64_t frame)>& stale);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_SERIES_H_
