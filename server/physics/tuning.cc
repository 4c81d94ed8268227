#include "server/physics/tuning.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {

int Granule(int count) { return count < 8192 ? 256 : 1024; }

Tuning DefaultTuning(bool cpu, Precision precision, int count) {
  if (cpu) {
    // A wide tile spreads the cost of the atomic additions; a small system needs many pieces.
    return {.tile = Granule(count), .span = count < 32768 ? Granule(count) : 2048};
  }
  // An H100 holds this many work-groups at once. Spans are as long as still fills it, up to a
  // length at which their set-up no longer shows.
  constexpr double kResidentGroups = 2112;
  constexpr int kLongestSpan = 2048;
  const int tile = precision == Precision::kMixed ? 256 : 128;
  const double sources = 0.5 * count * (static_cast<double>(count) / tile + 1);
  const double blocks = std::ceil(std::min<double>(sources / kResidentGroups, kLongestSpan) / 32);
  return {.lanes = true,
          .tile = tile,
          .span = 32 * static_cast<int>(blocks),
          .unroll = 4,
          .register_limit = 128};
}

}  // namespace orrery::physics
