// The .cl files of this folder, embedded at build time.
#ifndef ORRERY_KERNELS_SOURCES_H_
#define ORRERY_KERNELS_SOURCES_H_

#include <string>

#include "absl/status/statusor.h"

namespace orrery::kernels {

// The text of a file, such as "repair.cl", with its includes in place.
absl::StatusOr<std::string> Source(const std::string& file);

}  // namespace orrery::kernels

#endif  // ORRERY_KERNELS_SOURCES_H_
