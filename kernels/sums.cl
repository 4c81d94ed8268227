// The pulls on WIDTH bodies, as they are added up.
//
// Defines: POTENTIAL (1 to sum m / r too; the accelerations keep the same bits).
#ifndef SUMS_CL
#define SUMS_CL

#include "real.cl"

// Sums of m d / r^3 and of m / r.
typedef struct {
  realv x, y, z, potential;
} Sums;

INLINE Sums no_sums(void) {
  const Sums zero = {(realv)0, (realv)0, (realv)0, (realv)0};
  return zero;
}

// `weight` is m / r^3, and `lever` turns it into m / r.
INLINE void add_pull(Sums* sums, realv weight, realv dx, realv dy, realv dz, realv lever) {
  sums->x = fma(weight, dx, sums->x);
  sums->y = fma(weight, dy, sums->y);
  sums->z = fma(weight, dz, sums->z);
  if (POTENTIAL) sums->potential = fma(weight, lever, sums->potential);
}

INLINE Sums both_sums(Sums a, Sums b) {
  const Sums both = {a.x + b.x, a.y + b.y, a.z + b.z, a.potential + b.potential};
  return both;
}

// Over the WIDTH elements.
INLINE real4 total(Sums sums) {
  return (real4)(sum_elements(sums.x), sum_elements(sums.y), sum_elements(sums.z),
                 POTENTIAL ? sum_elements(sums.potential) : 0);
}

// Gives each of the WIDTH elements.
INLINE void unpack_sums(Sums sums, real4* each) {
  real columns[4][WIDTH];
  STORE_VECTOR(sums.x, columns[0]);
  STORE_VECTOR(sums.y, columns[1]);
  STORE_VECTOR(sums.z, columns[2]);
  STORE_VECTOR(sums.potential, columns[3]);
  for (int k = 0; k < WIDTH; ++k) {
    each[k] = (real4)(columns[0][k], columns[1][k], columns[2][k], columns[3][k]);
  }
}

#endif
