// A frame as the page draws it.
#ifndef ORRERY_CLIENT_WEB_POINTS_H_
#define ORRERY_CLIENT_WEB_POINTS_H_

#include <cstdint>
#include <string>

#include "client/formats/snapshot.h"

namespace orrery::web {

inline constexpr int64_t kMostPoints = int64_t{1} << 20;
// So few need their masses too, and are centred on them.
inline constexpr int64_t kFewPoints = 64;

// The least that leaves at most kMostPoints.
constexpr int64_t StrideFor(int64_t bodies) { return (bodies + kMostPoints - 1) / kMostPoints; }

// What page/frames.js reads, little-endian, without any absorbed bodies:
//   8 float64     the count n, the centre's x, y and z, a radius that holds most of them, a slow
//                 and a fast speed, and the time
//   4 n float32   each position less the centre, over the radius, and its speed over the fast one
//   n int32       each type, or 0
// So float32 loses nothing to large units or to a far origin.
std::string PackPoints(const formats::Snapshot& bodies, double time);

}  // namespace orrery::web

#endif  // ORRERY_CLIENT_WEB_POINTS_H_
