// Draws the bodies of one component of a model. A shape's file includes this, and defines
// draw_body. All of it uses only what rounds alike on every device.
//
// Defines: SHELLS.
#ifndef MODELS_DRAW_CL
#define MODELS_DRAW_CL

#include "portable.cl"
#include "random.cl"

typedef struct {
  double3 x, v;
  double radius;
} Drawn;

INLINE Drawn draw_body(Random* random, global const double4* table, int rows);

// physics::Placement, member for member.
typedef struct {
  double mass, length, speed, cosine, sine, position[3], velocity[3];
} Placement;

// In suns, from dN/dm = m^-1.3 below half a sun and m^-2.3 above (Kroupa 2001, MNRAS 322, 231).
// It is drawn from m^-2, and then thinned.
INLINE double kroupa_mass(Random* random) {
  while (true) {
    const double mass = 1 / (1 / 0.08 - uniform(random) * (1 / 0.08 - 1 / 100.0));
    const double slope = mass < 0.5 ? 0.7 : -0.3;
    if (logarithm(1 - uniform(random)) < slope * logarithm(2 * mass)) return mass;
  }
}

// Tilts about the x axis.
INLINE double3 placed(double3 a, double factor, Placement at, const double* offset) {
  const double3 tilted =
      (double3)(a.x, at.cosine * a.y - at.sine * a.z, at.sine * a.y + at.cosine * a.z);
  return factor * tilted + vload3(0, offset);
}

// Also sums the number and the mass, in units of 2^-20, of the bodies in shells that are even in
// r / (1 + r).
kernel void draw_bodies(ulong seed, int first, int end, global const double4* table, int rows,
                        Placement at, int kroupa, global double* mass, global double* position,
                        global double* velocity, global ulong* shells) {
  const int i = first + get_global_id(0);
  if (i >= end) return;
  Random random = {seed, i, 0}, apart = {seed, i, 1UL << 63};
  const Drawn body = draw_body(&random, table, rows);
  mass[i] = kroupa ? at.mass * kroupa_mass(&apart) : at.mass;
  vstore3(placed(body.x, at.length, at, at.position), i, position);
  vstore3(placed(body.v, at.speed, at, at.velocity), i, velocity);
  global ulong* shell = shells + 2 * (int)(body.radius / (1 + body.radius) * SHELLS);
  atom_add(shell, 1UL);
  atom_add(shell + 1, (ulong)(mass[i] * 0x1p20));
}

// A point in the unit circle in xy, and the square of its radius in z.
INLINE double3 in_circle(Random* random) {
  while (true) {
    double3 point;
    point.x = 2 * uniform(random) - 1;
    point.y = 2 * uniform(random) - 1;
    point.z = point.x * point.x + point.y * point.y;
    if (point.z > 0 && point.z < 1) return point;
  }
}

// Three normal deviates, by Marsaglia's polar method.
INLINE double3 normal_vector(Random* random) {
  double2 pairs[2];
  for (int k = 0; k < 2; ++k) {
    const double3 point = in_circle(random);
    pairs[k] = sqrt(-2 * logarithm(point.z) / point.z) * point.xy;
  }
  return (double3)(pairs[0], pairs[1].x);
}

INLINE double4 between(global const double4* rows, double part) {
  return rows[0] + part * (rows[1] - rows[0]);
}

#endif
