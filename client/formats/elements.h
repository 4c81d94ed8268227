// A system of bodies to and from orbital elements.
#ifndef ORRERY_CLIENT_FORMATS_ELEMENTS_H_
#define ORRERY_CLIENT_FORMATS_ELEMENTS_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/orbit.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

// A system's centre is its first body that is not absorbed, and has no orbit. G is the snapshot's,
// or 1.
enum class Coordinates {
  kCartesian,
  kJacobi,        // About the centre of mass of the bodies before it, with their mass and its own.
  kHeliocentric,  // About the centre, with the masses of the two.
};

// Sets the positions and velocities of the system that starts at the body `first`, in the frame of
// its centre of mass. The arrays must have their sizes. An error starts with `describe` of the
// body's place in the system.
absl::Status PlaceOnOrbits(std::span<const Orbit> orbits, Coordinates coordinates, int64_t first,
                           const std::function<std::string(int64_t)>& describe, Snapshot& bodies);

// Those of the system of `count` bodies from `first`.
absl::StatusOr<std::vector<Orbit>> FindOrbits(const Snapshot& bodies, int64_t first, int64_t count,
                                              Coordinates coordinates);

// The place of that system's centre within it.
int64_t FindCentre(const Snapshot& bodies, int64_t first, int64_t count);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_ELEMENTS_H_
