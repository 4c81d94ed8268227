// Brings the bodies of a model to its centre and its units.
#include "random.cl"

// Work-item k adds to sums[k] every `stride`-th body from first + k on. Each term is times its
// mass: the position, m / r to each earlier body if `by_pairs`, the velocity, its square, 1 and the
// mass.
kernel void sum_bodies(global const double* mass, global const double* position,
                       global const double* velocity, int first, int end, int stride, int by_pairs,
                       global double* sums) {
  const int k = get_global_id(0);
  if (k >= stride) return;
  double8 sum = vload8(0, sums + 10 * k);
  double2 masses = vload2(4, sums + 10 * k);
  for (int i = first + k; i < end; i += stride) {
    const double3 x = vload3(i, position), v = vload3(i, velocity);
    double depth = 0;
    for (int j = 0; by_pairs && j < i; ++j)
      depth += mass[j] / sqrt(square(x - vload3(j, position)));
    sum += mass[i] * (double8)(x, depth, v, square(v));
    masses += mass[i] * (double2)(1, mass[i]);
  }
  vstore8(sum, 0, sums + 10 * k);
  vstore2(masses, 4, sums + 10 * k);
}

// `move` and `boost` hold a mean, and then a factor.
kernel void centre_and_scale(global double* mass, global double* position, global double* velocity,
                             int first, int end, double mass_factor, double4 move, double4 boost) {
  const int i = first + get_global_id(0);
  if (i >= end) return;
  mass[i] *= mass_factor;
  vstore3((vload3(i, position) - move.xyz) * move.w, i, position);
  vstore3((vload3(i, velocity) - boost.xyz) * boost.w, i, velocity);
}
