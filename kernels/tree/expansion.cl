// Cartesian Taylor expansions of the softened potential psi = sum of m f(r), whose gradient is the
// acceleration (Dehnen 2002, J. Comput. Phys. 179, 27). With a, b multi-indices:
//
//   M_b = sum of m (centre - x)^b / b!        about the source's centre of mass
//   L_a = sum over b of M_b D_(a+b) f         for |a| + |b| <= ORDER
//   psi(middle + y) = sum of L_a y^a / a!
//
// M_b is stored over radius^|b|, and L_a times scale^(|a| - 1) for |a| > 0, which keeps both in
// range however the sizes of nodes differ. The dipole is zero, and moments of degree ORDER would
// only reach the potential, so neither is stored.
//
// Defines: ORDER, and the lists of tree/terms.h.
#ifndef TREE_EXPANSION_CL
#define TREE_EXPANSION_CL

#include "tree/nodes.cl"

#define MOMENTS (ORDER * (ORDER + 1) * (ORDER + 2) / 6)
#define MOMENT_PLANES (MOMENTS / 4)  // MOMENTS - 3, rounded up.
#define STORED_MOMENT(k) ((k) == 0 ? 0 : (k) + 3)
#define HAS_MOMENT(degree) ((degree) != 1 && (degree) < ORDER)

#define UNROLLED(k, count) PRAGMA(unroll) for (int k = 0; k < (count); ++k)

INLINE void load_moments(global const real4* multipoles, int node, real* moments) {
  global const real4* at = multipoles + plane_place(node, 0, MOMENT_PLANES);
  moments[1] = moments[2] = moments[3] = 0;
  UNROLLED(plane, MOMENT_PLANES) {
    const real4 four = at[8 * plane];
    const real each[4] = {four.x, four.y, four.z, four.w};
    UNROLLED(k, 4) {
      if (4 * plane + k < MOMENTS - 3) moments[STORED_MOMENT(4 * plane + k)] = each[k];
    }
  }
}

INLINE void store_moments(const real* moments, global real4* multipoles, int node) {
  global real4* at = multipoles + plane_place(node, 0, MOMENT_PLANES);
  UNROLLED(plane, MOMENT_PLANES) {
    real each[4];
    UNROLLED(k, 4)
    each[k] = 4 * plane + k < MOMENTS - 3 ? moments[STORED_MOMENT(4 * plane + k)] : 0;
    at[8 * plane] = (real4)(each[0], each[1], each[2], each[3]);
  }
}

// y^a / a!, for all TERMS.
INLINE void make_monomials(realv x, realv y, realv z, realv* monomials) {
  const realv along[3] = {x, y, z};
  monomials[0] = 1;
#define X(term, degree, lower, axis, power) \
  monomials[term] = monomials[lower] * (along[axis] * ((real)1 / power));
  FOR_TERMS(X)
#undef X
}

// Multiplies each moment by ratio^degree.
INLINE void rescale_moments(realv ratio, realv* moments) {
  realv powers[ORDER + 1] = {(realv)1};
  UNROLLED(k, ORDER) powers[k + 1] = powers[k] * ratio;
#define X(term, degree, lower, axis, power) \
  if (HAS_MOMENT(degree)) moments[term < MOMENTS ? term : 0] *= powers[degree];
  FOR_TERMS(X)
#undef X
}

// s^(2k + 1) (1/r d/dr)^k f, where s^2 = r^2 + softening^2.
//
// The spline's f is a polynomial in u and 1 / u on each piece. Its term in u^5 has no expansion
// across r = 0, so that is left out of the derivatives where r is under `extent`.
INLINE void radial_derivatives(realv r2, realv softening2, realv extent, realv* radial) {
#if SPLINE
  const realv s2 = r2 + softening2, reach2 = softening2 * (SPLINE_REACH * SPLINE_REACH);
#define BY_PIECE(inner, outer, beyond) \
  (r2 < reach2 ? (4 * r2 < reach2 ? (realv)(inner) : (realv)(outer)) : (realv)(beyond))
  const realv u2 = BY_PIECE(r2 / reach2, r2 / reach2, 0), u = sqrt(u2);
  const realv q2 = BY_PIECE(s2 / reach2, s2 / reach2, 0), q = sqrt(q2);
  const realv least2 = fmax(extent * extent, reach2 * (real)0x1p-24f);
  const realv v = r2 < BY_PIECE(least2, 0, 0) ? (realv)0 : s2 / r2;
  const realv c2 = BY_PIECE((real)-16 / 3, (real)-32 / 3, 0);
  const realv c4 = BY_PIECE((real)48 / 5, (real)-48 / 5, 0);
  const realv even[3] = {q * (BY_PIECE(SPLINE_REACH, (real)16 / 5, 0) + u2 * (c2 + u2 * c4)),
                         q * q2 * (2 * c2 + 4 * u2 * c4), q * q2 * q2 * 8 * c4};
  realv pole = BY_PIECE(0, (real)-1 / 15, 1) * sqrt(v);
  realv third = BY_PIECE(0, 16, 0) * q * u2 * u;
  realv fifth = BY_PIECE((real)-32 / 5, (real)32 / 15, 0) * q * u2 * u2 * u;
  UNROLLED(k, ORDER + 1) {
    radial[k] = pole + third + fifth + (k < 3 ? even[k % 3] : (realv)0);
    pole *= v * (real)(-1 - 2 * k);
    third *= v * (real)(3 - 2 * k);
    fifth *= v * (real)(5 - 2 * k);
  }
#undef BY_PIECE
#else
  radial[0] = 1;
  UNROLLED(k, ORDER) radial[k + 1] = radial[k] * (real)(-1 - 2 * k);
#endif
}

// WIDTH sources, each as one receiver sees it.
typedef struct {
  realv x, y, z;  // From the source to the receiver.
  realv radius, softening2;
  realv moments[MOMENTS];
} Cells;

// A pair of nodes with mixed softenings takes the middle of their range.
INLINE real cell_softening2(global const Receiver* receiver, Source source, Units units) {
  if (!OWN_SOFTENING) return softening2(units);
  return ((real)fmax(receiver->least_softening2, source.least_softening2) +
          fmax(receiver->most_softening2, source.most_softening2)) /
         2;
}

// Adds the cells' fields to the terms of `locals` up to degree `top`. It spoils the moments. The
// derivatives come from the recurrence of McMurchie and Davidson 1978, at unit distance.
INLINE void add_cells(Cells* cells, real receiver_scale, real receiver_radius, int top,
                      realv* locals) {
  const realv r2 = length2(cells->x, cells->y, cells->z, (realv)0);
  const realv inverse = inverse_root(r2 + cells->softening2);
  const realv along[3] = {cells->x * inverse, cells->y * inverse, cells->z * inverse};
  realv radial[ORDER + 1], d[TERMS];
  radial_derivatives(r2, cells->softening2, cells->radius + receiver_radius, radial);
#define SEED(k) d[0] = radial[k];
#define STEP(term, axis, lower, lowest, factor) \
  d[term] =                                     \
      factor == 0 ? along[axis] * d[lower] : fma(along[axis], d[lower], d[lowest] * (real)factor);
  FOR_RECURRENCE(SEED, STEP)
#undef SEED
#undef STEP

  realv* moments = cells->moments;
  rescale_moments(cells->radius * inverse, moments);
  realv units[ORDER + 1] = {inverse, inverse * inverse};
  UNROLLED(k, ORDER - 1) units[k + 2] = units[k + 1] * (receiver_scale * inverse);
  realv sum;
#define X(a, a_degree, b, b_degree, both, last)                                       \
  if (a_degree <= top && a_degree >= ORDER - 1) {                                     \
    if (b == 0) locals[a] = fma(moments[0] * units[a_degree], d[a], locals[a]);       \
  } else if (a_degree <= top) {                                                       \
    if (b == 0) sum = moments[0] * d[a];                                              \
    if (b > 0 && HAS_MOMENT(b_degree)) sum = fma(moments[b % MOMENTS], d[both], sum); \
    if (last) locals[a] = fma(sum, units[a_degree], locals[a]);                       \
  }
  FOR_PRODUCTS(X)
#undef X
}

// The terms up to degree `top` of a local expansion about another place, in the same unit of
// length. So `shifted` begins with the potential and the acceleration there.
INLINE void shift_locals(const real* locals, real scale, realv x, realv y, realv z, int top,
                         realv* shifted) {
  const real unit = per_scale(scale);
  realv monomials[TERMS];
  make_monomials(x * unit, y * unit, z * unit, monomials);
#define X(a, a_degree, b, b_degree, both, last)                       \
  if (a_degree <= top && b == 0) shifted[a] = a == 0 ? 0 : locals[a]; \
  if (a_degree <= top && b > 0) shifted[a] = fma((realv)locals[both], monomials[b], shifted[a]);
  FOR_PRODUCTS(X)
#undef X
  shifted[0] = fma(shifted[0], (realv)scale, (realv)locals[0]);
}

#endif
