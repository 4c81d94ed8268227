// Whether a step of the map can follow a pair, judged at a kick from their straight paths over one
// step either way.
#ifndef PLANETS_RESOLUTION_CL
#define PLANETS_RESOLUTION_CL

#include "planets/rules.cl"

// To a few digits.
INLINE double rough_cube_root(double x) {
  if (!(x > 0)) return 0;
  double root = as_double(as_long(x) / 3 + (682L << 52));
  for (int turn = 0; turn < 3; ++turn) root = (2 * root + x / (root * root)) / 3;
  return root;
}

// Three Hill radii, as a share of the distance from the central body; squared.
INLINE double hill_share2(double gm, double central_gm) {
  const double share = rough_cube_root(9 * gm / central_gm);
  return share * share;
}

// Within this of the central body, an orbit turns by a radian in a step; squared.
INLINE double central_zone2(double central_gm, double step) {
  const double zone = rough_cube_root(central_gm * step * step);
  return zone * zone;
}

// Whether an orbit has a pericentre to come that turns too far in a step. The error falls
// exponentially with the angle, and these limits keep it near 1e-7 of the perturbation: a radian on
// a circle, and half of one on a parabola.
INLINE bool dives_unresolved(Phase orbit, double gm, double step) {
  const double semi_latus = norm2(outer(orbit.x, orbit.v)) / gm;
  const double inverse_axis = 2 / sqrt(norm2(orbit.x)) - norm2(orbit.v) / gm;
  if (inverse_axis <= 0 && inner(orbit.x, orbit.v) > 0) return false;
  const double e = sqrt(fmax(0.0, fma(-semi_latus, inverse_axis, 1.0)));
  const double turn = (1 + e) * (1 + e) * step * (1 + 5 * e), limit = 1 + 2 * e;
  return !(gm * turn * turn < limit * limit * semi_latus * semi_latus * semi_latus);
}

// A pair is resolved if the square of its distance is above the sum of this for its two bodies.
INLINE double clearance2(double3 v, double zone2, double reach, double step) {
  return fma(9 * (step * step), norm2(v), fma(17 * reach, reach, 4 * zone2));
}

// `zone2` is central_zone2 if one of the two is the central body, with `orbit2` 0; else it is
// hill_share2 times `orbit2`, the square of their distance from that body. Within `reach` something
// is to be logged, which is radau's work.
INLINE bool is_unresolved(Phase relative, double gm, double zone2, double orbit2, double reach,
                          double step) {
  const double distance2 = norm2(relative.x), sweep2 = norm2(relative.v) * (step * step);
  if (distance2 > 4 * fmax(fmax(zone2, sweep2), 2 * reach * reach)) return false;
  const double ahead = fmax(-1.0, fmin(1.0, -inner(relative.x, relative.v) * step / sweep2));
  const double closest2 = norm2(plus(relative.x, ahead * step, relative.v));
  const double fall = gm * step * step;
  const double margin = 1.1 * reach + 0.1 * sqrt(sweep2) + fall / distance2;
  if (reach > 0 && closest2 < margin * margin) return true;
  if (orbit2 == 0) return closest2 < zone2;
  // They pass within a step, and bend each other's orbits by more than about 1e-7.
  if (closest2 < sweep2 && fall > 1e-8 * sqrt(orbit2) * closest2) return true;
  // Within 1.5 Hill radii they no longer follow orbits of their own, however short the step is.
  if (4 * closest2 < zone2) return true;
  // Near each other, they need 8 steps to pass and 30 to fall.
  return closest2 < zone2 && (closest2 < 64 * sweep2 || 900 * fall > closest2 * sqrt(closest2));
}

#endif
