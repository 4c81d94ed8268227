// The pull on one body in float64, with no fixed point: the sum that always works.
#ifndef ONE_SIDED_CL
#define ONE_SIDED_CL

#define POTENTIAL 1
#include "softening.cl"
#include "sums.cl"

// WIDTH consecutive bodies, in our units.
typedef struct {
  realv x, y, z, mass, softening2;
} Sources;

// Adds the pull on body i, whose softening is given, of the sources from body j on. A massless
// source pulls nothing, even from the same place.
INLINE void add_sources(double3 target, int i, Sources sources, int j, double softening2,
                        Sums* sums) {
  const realv dx = sources.x - target.x, dy = sources.y - target.y, dz = sources.z - target.z;
  const Law law = softened(dx, dy, dz, pair_softening2(sources.softening2, softening2));
  const realv mass = LOAD_VECTOR(kCounting) == (realv)(i - j) ? (realv)0 : sources.mass;
  add_pull(sums, mass != (realv)0 ? mass * law.cube : (realv)0, dx, dy, dz, law.lever);
}

#endif
