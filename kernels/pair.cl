// Newton's law for one pair, both ways.
//
// Defines: DOMINANT (1 if bodies of units.dominant_mass or more are to count as massless; else 0,
// the default). In a float32 sum, the pull of a star would round away those of its disc.
#ifndef PAIR_CL
#define PAIR_CL

#include "softening.cl"
#include "sums.cl"

#ifndef DOMINANT
#define DOMINANT 0
#endif

// A body's reach is its distance from the centre, rounded down to a power of two, from 1 to
// MAX_REACH. It sets both the rounding error of its float32 position and the size of the field
// to expect there.
#define MAX_REACH 0x1p18f

// From this reach on, float32 pair terms can underflow.
#define REPAIR_REACH 0x1p16f

// At this share of the reach, positions rounded to float32 put about 4e-6 on a pair's force.
#define CLOSE (1.0f / 48)
// Closer than this times the reach, two floats a coordinate no longer give a pair's separation to
// 22 bits.
#define TOO_CLOSE 0x1p-27f

typedef struct {
  real4 high;  // The position, and the mass in w.
  real4 low;   // What rounding the position to float32 lost, and the reach in w.
  real softening2;
} Body;

INLINE float reach_of(float3 rounded) {
  const float distance = fmax(fabs(rounded.x), fmax(fabs(rounded.y), fabs(rounded.z)));
  return as_float(as_int(fmin(fmax(distance, 1.0f), MAX_REACH)) & 0x7f800000);
}

// Past the last body there are massless ones, far away.
INLINE Body load_body(global const double* position, global const double* mass, int i, int count,
                      Units units) {
  // Without a branch, so that several bodies' loads can be under way at once.
  const double3 given = vload3(min(i, count - 1), position);
  const double given_mass = mass[min(i, count - 1)] * units.per_mass;
  const double3 centre = (double3)(units.centre[0], units.centre[1], units.centre[2]);
  const double3 centred = (given - centre) * units.per_length;
  const float3 rounded = convert_float3(centred);
  Body body;
  body.low.w = reach_of(rounded);
  body.high.w = DOMINANT && given_mass >= units.dominant_mass ? 0 : given_mass;
  body.softening2 = body_softening2(mass, min(i, count - 1), count, units);
#if REAL_BITS == 32
  body.high.xyz = rounded;
  body.low.xyz = convert_float3(centred - convert_double3(rounded));
#else
  body.high.xyz = given * units.per_length;  // Not centred: that would round.
#endif
  body.high = i < count ? body.high : (real4)(0x1p30f, 0, 0, 0);
  return body;
}

// WIDTH bodies.
typedef struct {
  realv x, y, z, mass;
  realv low_x, low_y, low_z, too_close2, softening2;
} Targets;

INLINE real too_close2(Body body) { return (body.low.w * TOO_CLOSE) * (body.low.w * TOO_CLOSE); }

// A source's sums are over the same d as its targets', which points the other way for it.
INLINE real4 reversed(real4 sum) { return (real4)(-sum.xyz, sum.w); }

// Adds the pulls between a source and those targets whose element of `rank` is negative. A pair
// that is too close for the precision makes both sums NaN.
INLINE void interact(const Targets* targets, realv rank, Body source, Sums* on_targets,
                     Sums* on_source) {
  realv dx = source.high.x - targets->x;
  realv dy = source.high.y - targets->y;
  realv dz = source.high.z - targets->z;
#if REAL_BITS == 32
  dx += source.low.x - targets->low_x;
  dy += source.low.y - targets->low_y;
  dz += source.low.z - targets->low_z;
#endif
  const realv softening2 = pair_softening2(targets->softening2, source.softening2);
#if REAL_BITS == 32
  const realv d2 = fma(dz, dz, fma(dy, dy, dx * dx));
  const Law law = softened_at(d2, softening2);
  realv cube = d2 < targets->too_close2 ? (realv)NAN : law.cube;
#else
  const Law law = softened(dx, dy, dz, softening2);
  realv cube = law.cube;
#endif
  cube = rank < (realv)0 ? cube : (realv)0;
  add_pull(on_targets, source.high.w * cube, dx, dy, dz, law.lever);
  add_pull(on_source, targets->mass * cube, dx, dy, dz, law.lever);
}

#endif
