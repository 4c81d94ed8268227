// The softened law of gravity. Lengths are Plummer-equivalent: either kernel has the potential
// -m / softening at r = 0. A pair takes the larger of its two lengths.
//
// Defines: SPLINE (1 for the cubic spline, else Plummer's), OWN_SOFTENING (1 if each body has its
// own length). Both default to 0.
#ifndef SOFTENING_CL
#define SOFTENING_CL

#include "units.cl"
#include "vendor.cl"

#ifndef SPLINE
#define SPLINE 0
#endif
#ifndef OWN_SOFTENING
#define OWN_SOFTENING 0
#endif

// Beyond this many softening lengths the spline is Newton's law.
#define SPLINE_REACH ((real)14 / 5)

// Of body i, squared and in our units. The lengths follow the masses in their buffer.
INLINE real body_softening2(global const double* mass, int i, int count, Units units) {
  if (!OWN_SOFTENING) return softening2(units);
  const double length = mass[(size_t)count + i] * units.per_length;
  return length * length;
}

INLINE realv pair_softening2(realv own, real other) {
  return OWN_SOFTENING ? (own > other ? own : (realv)other) : (realv)other;
}

INLINE realv length2(realv dx, realv dy, realv dz, realv softening2) {
  return fma(dz, dz, fma(dy, dy, fma(dx, dx, softening2)));
}

// A mass m at d pulls with m d cube, and its potential is -m cube lever.
typedef struct {
  realv cube, lever;
} Law;

// The spline is that of Monaghan and Lattanzio 1985, with u = r / (2.8 softening) as in GADGET. Its
// outer piece is put in powers of 1 - u, so that nothing cancels.
INLINE Law softened_at(realv r2, realv softening2) {
#if SPLINE
  const realv newton = inverse_cube(r2);
  const Law unsoftened = {newton, r2};
  if (ALL(r2 > softening2 * (SPLINE_REACH * SPLINE_REACH))) return unsoftened;
  const realv per_reach = inverse_root(softening2) * (1 / SPLINE_REACH);
  const realv u = sqrt(r2) * per_reach, u2 = u * u;
  const realv t = u < (real)1 ? (real)1 - u : (realv)0, t4 = (t * t) * (t * t);
  const realv outer = (real)1 - t4 * ((real)16 - t * ((real)128 / 5 - t * ((real)32 / 3)));
  const realv outer_depth = (real)1 - t4 * t * ((real)16 / 5 - t * ((real)32 / 15));
  const realv inner = (real)32 / 3 - u2 * ((real)192 / 5 - u * (real)32);
  const realv inner_depth =
      SPLINE_REACH - u2 * ((real)16 / 3 - u2 * ((real)48 / 5 - u * ((real)32 / 5)));
  const realv inner_area = inner * (per_reach * per_reach);
  const Law law = {
      u < (real)0.5f ? inner_area * per_reach : outer * newton,
      (u < (real)0.5f ? inner_depth : outer_depth * r2) / (u < (real)0.5f ? inner_area : outer)};
#else
  const Law law = {inverse_cube(r2 + softening2), r2 + softening2};
#endif
  return law;
}

// The same; Plummer's softening then costs no addition.
INLINE Law softened(realv dx, realv dy, realv dz, realv softening2) {
  if (SPLINE) return softened_at(length2(dx, dy, dz, (realv)0), softening2);
  const realv r2 = length2(dx, dy, dz, softening2);
  const Law law = {inverse_cube(r2), r2};
  return law;
}

#endif
