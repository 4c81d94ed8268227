// The sampling is that of Aarseth, Henon and Wielen 1974, A&A 37, 183, put so that it needs only
// + - * / and sqrt, which round alike everywhere.
//
// Defines: SHELLS.
#include "random.cl"

// The rest of the mass lies beyond 39 scale radii, and is left out.
#define MASS_FRACTION 0.999

// The mass within r is s^3, with s = r / sqrt(1 + r^2); and the largest of three uniform numbers
// is distributed as a cube root is.
INLINE double draw_radius(Random* random) {
  while (true) {
    double s = 0;
    for (int k = 0; k < 3; ++k) s = fmax(s, uniform(random));
    if (s * s * s < MASS_FRACTION) return s / sqrt(1 - s * s);
  }
}

// The share q of the escape speed has the density q^2 (1 - q^2)^(7/2), which stays under 0.1.
INLINE double draw_speed(double radius, Random* random) {
  while (true) {
    const double q = uniform(random), rest = 1 - q * q;
    if (0.1 * uniform(random) < q * q * rest * rest * rest * sqrt(rest)) {
      return q * sqrt(2 / sqrt(1 + radius * radius));
    }
  }
}

// Also counts the bodies in shells, even in r / (1 + r).
kernel void draw_bodies(ulong seed, int first, int end, global double* position,
                        global double* velocity, global uint* shells) {
  const int i = first + get_global_id(0);
  if (i >= end) return;
  Random random = {seed, i, 0};
  const double radius = draw_radius(&random), speed = draw_speed(radius, &random);
  vstore3(radius * direction(&random), i, position);
  vstore3(speed * direction(&random), i, velocity);
  atomic_inc(shells + (int)(radius / (1 + radius) * SHELLS));
}

// Work-item k adds to sums[k] every `stride`-th body from first + k on: position, 1 / r to each
// earlier body if `by_pairs`, velocity, and its square.
kernel void sum_bodies(global const double* position, global const double* velocity, int first,
                       int end, int stride, int by_pairs, global double8* sums) {
  const int k = get_global_id(0);
  if (k >= stride) return;
  double8 sum = sums[k];
  for (int i = first + k; i < end; i += stride) {
    const double3 x = vload3(i, position), v = vload3(i, velocity);
    double inverses = 0;
    for (int j = 0; by_pairs && j < i; ++j) inverses += 1 / sqrt(square(x - vload3(j, position)));
    sum += (double8)(x, inverses, v, square(v));
  }
  sums[k] = sum;
}

// `change` holds the mean, and then the factor.
kernel void centre_and_scale(global double* vectors, int first, int end, double4 change) {
  const int i = first + get_global_id(0);
  if (i < end) vstore3((vload3(i, vectors) - change.xyz) * change.w, i, vectors);
}
