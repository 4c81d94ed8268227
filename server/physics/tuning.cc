#include "server/physics/tuning.h"

#include <algorithm>

namespace orrery::physics {

int Granule(int count) { return count < 8192 ? 256 : 1024; }

Tuning DefaultTuning(bool cpu, Precision precision, int count) {
  if (cpu) {
    // A wide tile spreads the cost of the atomic additions; a small system needs many pieces.
    return {.tile = Granule(count), .span = count < 32768 ? Granule(count) : 2048};
  }
  // Found on an H200. Short spans give many work-groups, which even out; from 1,024 sources on a
  // group's set-up no longer shows.
  const bool mixed = precision == Precision::kMixed;
  const bool wide = count >= (mixed ? 16384 : 65536);
  return {.lanes = true,
          .tile = wide ? 256 : 128,
          .span = 32 * std::clamp(count / 8192, 1, 32),
          .unroll = wide && !mixed ? 4 : 8,
          .register_limit = wide && !mixed ? 168 : 128};
}

}  // namespace orrery::physics
