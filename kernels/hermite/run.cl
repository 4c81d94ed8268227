// The pull of a short run of sources on one body, in `real`. Those within reach are left out, and
// marked.
#ifndef HERMITE_RUN_CL
#define HERMITE_RUN_CL

#include "hermite/predict.cl"
#include "vendor.cl"

#define RUN 32  // Terms that are summed in `real`, and the bits of a mask.

#if REAL_BITS == 32
#define MASK int
#else
#define MASK long
#endif
#if WIDTH == 1
typedef MASK maskv;
#else
typedef JOIN(MASK, WIDTH) maskv;
#endif

#define SOURCE_FOURS (SOURCE_VALUES / 4)

// The body that is pulled.
typedef struct {
  real high[3], low[3], speed[3];
} Aim;

typedef struct {
  realv a[3], jerk[3], tide, nearest2;
  maskv close;
} Run;

INLINE Aim aim_at(Phase at) {
  Aim aim = {{at.x.x, at.x.y, at.x.z}, {0}, {at.v.x, at.v.y, at.v.z}};
  const double x[3] = {at.x.x, at.x.y, at.x.z};
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    aim.low[k] = x[k] - aim.high[k];
    aim.high[k] = kept(aim.high[k]);
    aim.speed[k] = kept(aim.speed[k]);
  }
  return aim;
}

INLINE Run no_run(void) {
  const realv zero = 0;
  return (Run){{zero, zero, zero}, {zero, zero, zero}, zero, (realv)(FAR * FAR), (maskv)0};
}

// These two are for a WIDTH of 1. The macro takes either address space.
INLINE global const real4* fours(const System* s, uint j) {
  return (global const real4*)&SOURCE(s, 0, j);
}
#define UNPACK_SOURCE(from, value)                                                          \
  PRAGMA(unroll) for (int k = 0; k < SOURCE_VALUES; k += 4) {                               \
    const real4 four = (from)[k / 4];                                                       \
    value[k] = four.x, value[k + 1] = four.y, value[k + 2] = four.z, value[k + 3] = four.w; \
  }

// The values of the sources from `j` on.
INLINE void load_source(const System* s, uint j, realv* value) {
#if WIDTH == 1
  UNPACK_SOURCE(fours(s, j), value);
#else
  global const realv* first = (global const realv*)s->sources + (size_t)(j / WIDTH) * SOURCE_VALUES;
#pragma unroll
  for (int k = 0; k < SOURCE_VALUES; ++k) value[k] = first[k];
#endif
}

INLINE void add_to_run(Run* run, Aim aim, const realv* value, int turn, real softening2) {
  realv d[3], dv[3];
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    d[k] = value[HIGH + k] - aim.high[k];
    if (REAL_BITS == 32) d[k] += value[LOW + k] - aim.low[k];
    dv[k] = value[SPEED + k] - aim.speed[k];
  }
  realv r2 = fma(d[0], d[0], fma(d[1], d[1], fma(d[2], d[2], (realv)softening2)));
  const maskv near = r2 <= value[SOURCE_REACH2];
  run->close |= near ? (maskv)((MASK)(1u << turn)) : (maskv)0;
  r2 = near ? (realv)INFINITY : r2;
  run->nearest2 = smaller(run->nearest2, r2);
  const realv inverse = inverse_root(r2), per_r2 = inverse * inverse;
  const realv pull = value[SOURCE_GM] * inverse * per_r2;
  const realv closing = fma(d[0], dv[0], fma(d[1], dv[1], d[2] * dv[2])) * (-3 * per_r2);
  run->tide += pull;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    run->a[k] = fma(pull, d[k], run->a[k]);
    run->jerk[k] = fma(pull, fma(closing, d[k], dv[k]), run->jerk[k]);
  }
}

#endif
