// Functions made of + - * / sqrt and fma alone. Those round alike on all devices; the built-in dot,
// length and log need not.
#ifndef PORTABLE_CL
#define PORTABLE_CL

#include "real.cl"

INLINE double inner(double3 a, double3 b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }
INLINE double norm2(double3 a) { return inner(a, a); }
INLINE double3 outer(double3 a, double3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

// a + factor b.
INLINE double3 plus(double3 a, double factor, double3 b) { return fma((double3)factor, b, a); }

// (atanh(s) - s) / s^3, for s^2 up to 0.04.
INLINE double atanh_rest(double s2) {
  double sum = 0;
#pragma unroll
  for (int k = 25; k > 1; k -= 2) sum = fma(sum, s2, 1.0 / k);
  return sum;
}

// Of a positive, normal number.
INLINE double logarithm(double x) {
  const long bits = as_long(x);
  const long exponent = (bits - as_long(M_SQRT1_2)) >> 52;
  const double fraction = as_double(bits - exponent * (1L << 52));
  const double s = (fraction - 1) / (fraction + 1);
  return fma((double)exponent, M_LN2, 2 * fma(s * (s * s), atanh_rest(s * s), s));
}

#endif
