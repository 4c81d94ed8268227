// Where bodies are at a block's time, from their latest steps.
#ifndef HERMITE_PREDICT_CL
#define HERMITE_PREDICT_CL

#include "hermite/orbit.cl"

// A source's values, for WIDTH sources side by side. In float32 a place is the sum of two parts.
enum { HIGH = 0, SOURCE_GM = 3, LOW = 4, SOURCE_REACH2 = 7, SPEED = 8, SOURCE_VALUES = 12 };
#define SOURCE(s, value, j) \
  (s)->sources[((size_t)((j) / WIDTH) * SOURCE_VALUES + (value)) * WIDTH + (j) % WIDTH]

// Taylor's series, for any type.
#define PLACE_AFTER(dt, x, v, a, jerk, snap) \
  fma(fma(fma(fma(snap, dt * 0.25, jerk), dt*(1.0 / 3), a), dt * 0.5, v), dt, x)
#define SPEED_AFTER(dt, v, a, jerk, snap) \
  fma(fma(fma(snap, dt*(1.0 / 3), jerk), dt * 0.5, a), dt, v)

// A single body, or a pair's centre.
INLINE Phase predict_centre(const System* s, int slot, double time) {
  const double3 dt = since_step(s, slot, time);
  const double3 v = get3(s, V, slot), a = get3(s, A, slot);
  const double3 jerk = get3(s, JERK, slot), snap = get3(s, SNAP, slot);
  return (Phase){PLACE_AFTER(dt, get3(s, X, slot), v, a, jerk, snap),
                 SPEED_AFTER(dt, v, a, jerk, snap)};
}

INLINE double pair_gm(const System* s, int slot) {
  return ROW(s, GM, slot) + ROW(s, GM, TAG(s, PARTNER, slot));
}

INLINE global Pair* pair_of(const System* s, int slot) {
  return s->pairs + min(slot, TAG(s, PARTNER, slot));
}

// How much of its pair's relative motion a member has.
INLINE double lever(const System* s, int slot) {
  const int partner = TAG(s, PARTNER, slot);
  return (slot < partner ? -1 : 1) * ROW(s, GM, partner) / pair_gm(s, slot);
}

INLINE Phase member_of(const System* s, int slot, Phase centre, Phase relative) {
  const double share = lever(s, slot);
  return (Phase){plus(centre.x, share, relative.x), plus(centre.v, share, relative.v)};
}

// A body as the sweep takes it, once `predict_sources` has run.
INLINE Phase predicted(const System* s, int slot, double time) {
  return TAG(s, MODE, slot) == PERTURBED ? s->members[slot] : predict_centre(s, slot, time);
}

INLINE void predict_member(const System* s, int slot, double time) {
  double tau;
  const Phase relative = to_phase(predict_orbit(pair_of(s, slot), since_step(s, slot, time), &tau));
  const Phase at = member_of(s, slot, predict_centre(s, slot, time), relative);
  s->members[slot] = at;
  const double x[3] = {at.x.x, at.x.y, at.x.z}, v[3] = {at.v.x, at.v.y, at.v.z};
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    SOURCE(s, HIGH + k, slot) = x[k];
    SOURCE(s, LOW + k, slot) = x[k] - (real)x[k];
    SOURCE(s, SPEED + k, slot) = v[k];
  }
  // The partner must be in reach, as only there can it be left out.
  SOURCE(s, SOURCE_REACH2, slot) =
      fmax(SOURCE(s, SOURCE_REACH2, slot), (real)(2 * norm2(relative.x) + 1e-24 * norm2(at.x)));
}

// The share of work-item `item` among `items`.
INLINE void predict_sources(const System* s, double time, int item, int items) {
  for (int j = item * WIDTH; j < s->is.sources; j += items * WIDTH) {
#define GET(row) (*(global const doublev*)&ROW(s, row, j))
#define PUT(value) (*(global realv*)&SOURCE(s, value, j))
    const doublev dt = (time - GET(LAST)) * s->is.tick;
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      const doublev v = GET(V + k), a = GET(A + k), jerk = GET(JERK + k), snap = GET(SNAP + k);
      const doublev x = PLACE_AFTER(dt, GET(X + k), v, a, jerk, snap);
      const realv high = CONVERT(REAL, x);
      PUT(HIGH + k) = high;
      if (REAL_BITS == 32) PUT(LOW + k) = CONVERT(REAL, x - CONVERT(double, high));
      PUT(SPEED + k) = CONVERT(REAL, SPEED_AFTER(dt, v, a, jerk, snap));
    }
    PUT(SOURCE_GM) = CONVERT(REAL, GET(GM));
    PUT(SOURCE_REACH2) = CONVERT(REAL, GET(REACH) * GET(REACH) + s->is.softening2);
#undef GET
#undef PUT
    if (!ANY(LOAD_VECTOR(&TAG(s, MODE, j)) == PERTURBED)) continue;
#pragma unroll 1
    for (int slot = j; slot < j + WIDTH; ++slot) {
      if (TAG(s, MODE, slot) == PERTURBED) predict_member(s, slot, time);
    }
  }
}

#endif
