// Potentials that are fixed about the origin, in the job's units.
//
// Defines: EXTERNALS (1 if the job has any; for with_externals and its like). Defaults to 0.
#ifndef EXTERNAL_CL
#define EXTERNAL_CL

#include "portable.cl"

#ifndef EXTERNALS
#define EXTERNALS 0
#endif

enum { HERNQUIST, NFW, MIYAMOTO_NAGAI };

// physics::ExternalPotential, member for member.
typedef struct {
  long shape;
  double gm, length, height;
} Potential;

// The acceleration in xyz, and the potential in w. At the very centre of a cusp nothing pulls.
INLINE double4 potential_field(Potential p, double3 x) {
  if (p.shape == MIYAMOTO_NAGAI) {
    const double height = sqrt(fma(x.z, x.z, p.height * p.height)), lifted = p.length + height;
    const double inverse = 1 / sqrt(norm2((double3)(x.xy, lifted)));
    const double pull = p.gm * inverse * inverse * inverse;
    return (double4)(-pull * x.xy, -pull * x.z * (lifted / height), -p.gm * inverse);
  }
  const double r = sqrt(norm2(x));
  const double3 outward = r > 0 ? x / r : (double3)0;
  if (p.shape == HERNQUIST) {
    const double depth = p.gm / (r + p.length);
    return (double4)(-depth / (r + p.length) * outward, -depth);
  }
  // With u = r / length, the mass within is ln(1 + u) - u / (1 + u). Near the centre it is put in
  // s = u / (2 + u), so that nothing cancels.
  const double u = r / p.length, s = u / (2 + u), rest = s * atanh_rest(s * s);
  const bool central = s < 0.2;
  const double log_over_u = central ? 2 * fma(s, rest, 1.0) / (2 + u) : logarithm(1 + u) / u;
  const double mass_over_u2 =
      central ? 2 * (1 / (1 + s) + rest) / ((2 + u) * (2 + u)) : (log_over_u - 1 / (1 + u)) / u;
  return p.gm / p.length * (double4)(-mass_over_u2 / p.length * outward, -log_over_u);
}

INLINE double4 external_field(global const Potential* potentials, int count, double3 x) {
  double4 sum = 0;
  for (int k = 0; k < count; ++k) sum += potential_field(potentials[k], x);
  return sum;
}

// The whole acceleration of body i. A State's field holds only the bodies' own.
INLINE double3 with_externals(double3 own, global const Potential* potentials, int count,
                              global const double* position, int i) {
  return EXTERNALS ? own + external_field(potentials, count, vload3(i, position)).xyz : own;
}

// The square of the fastest rate at which any potential's pull changes on a body.
INLINE double external_rate2(global const Potential* potentials, int count, double3 x, double3 v) {
  double rate2 = 0;
  for (int k = 0; k < count; ++k) {
    const Potential p = potentials[k];
    const double3 a = potential_field(p, x).xyz;
    double size2 = norm2(x);
    if (p.shape == MIYAMOTO_NAGAI) {
      const double height2 = fma(x.z, x.z, p.height * p.height);
      size2 += p.height * p.height;
      if (p.length > 0) rate2 = fmax(rate2, v.z * v.z / height2 + fabs(a.z) / sqrt(height2));
    } else {
      size2 += 1e-16 * p.length * p.length;  // A cusp's pull is finite, so a body may cross it.
    }
    rate2 = fmax(rate2, norm2(v) / size2 + sqrt(norm2(a) / size2));
  }
  return rate2;
}

#endif
