// The pull on one body in float64, with no fixed point: the sum that always works.
#ifndef ONE_SIDED_CL
#define ONE_SIDED_CL

#define POTENTIAL 1
#include "pair.cl"

// WIDTH consecutive bodies, in our units.
typedef struct {
  realv x, y, z, mass;
} Sources;

// Adds the pull on body i of the sources from body j on. A massless source pulls nothing, even
// from the same place.
INLINE void add_sources(double3 target, int i, Sources sources, int j, double softening2,
                        Sums* sums) {
  const realv dx = sources.x - target.x, dy = sources.y - target.y, dz = sources.z - target.z;
  const realv r2 = length2(dx, dy, dz, (realv)softening2);
  const realv mass = LOAD_VECTOR(kCounting) == (realv)(i - j) ? (realv)0 : sources.mass;
  add_pull(sums, mass != (realv)0 ? mass * inverse_cube(r2) : (realv)0, dx, dy, dz, r2);
}

#endif
