// The values of options. Errors are INVALID_ARGUMENT, and read well after "--flag: ".
#ifndef ORRERY_CLIENT_CLI_VALUES_H_
#define ORRERY_CLIENT_CLI_VALUES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace orrery::cli {

// Finite.
absl::StatusOr<double> ParseReal(const std::string& text);

// 1000000 or 1e6.
absl::StatusOr<int64_t> ParseWhole(const std::string& text, int64_t least, int64_t most);

// 90, 90s, 1.5h or 1h30m.
absl::StatusOr<double> ParseSeconds(const std::string& text);

// 1000, 500MB or 2GiB; a bare K, M, G or T is binary.
absl::StatusOr<int64_t> ParseBytes(const std::string& text);

// The values of a list of values and ranges: "a,b", "1..8", "0:1:0.25" or "256:4096:x2". A range
// includes its end if a step lands there. More than `most` values are an error.
absl::StatusOr<std::vector<std::string>> ExpandValues(const std::string& text, size_t most);

// Puts "--flag: " before an error's message.
absl::Status ForFlag(const std::string& flag, const absl::Status& status);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_VALUES_H_
