// Gravity between two bodies.
#ifndef PLANETS_LAW_CL
#define PLANETS_LAW_CL

#include "planets/rules.cl"
#include "vendor.cl"

// The square of the rate at which a pair's pull changes: they pass, or they fall.
INLINE double pair_rate2(Phase relative, double gm, Rules rules) {
  const double distance2 = norm2(relative.x) + rules.softening2;
  return fma(norm2(relative.v), sqrt(distance2), gm) * inverse_cube_of(distance2);
}

// The first post-Newtonian term of a body and the central one, which accelerates each as its pull
// does: by the other's G m. It is that of two bodies in harmonic coordinates (Kidder 1995, Phys.
// Rev. D 52, 821). The map can take no force that depends on velocity, and has instead the
// potential -3 (G M / r c)^2, which turns the orbits just as fast (Nobili and Roxburgh 1986).
INLINE double3 relativistic_pull(Phase relative, double central_gm, double own_gm, Rules rules) {
  const double gm = central_gm + own_gm, r2 = norm2(relative.x);
  if (MAPPING) return -6 * gm * rules.per_light_speed2 / (r2 * r2) * relative.x;
  const double r = sqrt(r2), ratio = central_gm / gm * (own_gm / gm);
  const double outward = inner(relative.x, relative.v);
  const double radial = (4 + 2 * ratio) * gm / r - (1 + 3 * ratio) * norm2(relative.v) +
                        1.5 * ratio * outward * outward / r2;
  return rules.per_light_speed2 / (r2 * r) *
         plus(radial * relative.x, (4 - 2 * ratio) * outward, relative.v);
}

// What that adds to the conserved energy, for each unit of the body's mass.
INLINE double relativistic_energy(Phase relative, double central_gm, double own_gm, Rules rules) {
  const double gm = central_gm + own_gm, r2 = norm2(relative.x), depth = gm / sqrt(r2);
  const double scale = rules.per_light_speed2 * central_gm / gm;
  if (MAPPING) return -3 * scale * depth * depth;
  const double ratio = central_gm / gm * (own_gm / gm), v2 = norm2(relative.v);
  const double outward = inner(relative.x, relative.v);
  return scale * (0.375 * (1 - 3 * ratio) * v2 * v2 +
                  depth / 2 * ((3 + ratio) * v2 + ratio * outward * outward / r2 + depth));
}

#endif
