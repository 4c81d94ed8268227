#ifndef ORRERY_BASE_FORMAT_BYTES_H_
#define ORRERY_BASE_FORMAT_BYTES_H_

#include <array>
#include <string>

#include "absl/strings/str_format.h"

namespace orrery {

// For people: "512 bytes", "1.5 GiB".
inline std::string FormatBytes(double bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return absl::StrFormat("%.4g %s", bytes, kUnits[unit]);
}

}  // namespace orrery

#endif  // ORRERY_BASE_FORMAT_BYTES_H_
