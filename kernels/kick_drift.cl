// What happens between two force evaluations.
#include "external.cl"
#include "fault.cl"

// Closes a leapfrog stage of length `closing` and opens one of length `opening`; 0 leaves either
// out. The two kicks are rounded apart, so stopping between them changes no bit.
kernel void kick_drift(global double* position, global double* velocity,
                       global const double4* field, int count, double closing, long closing_step,
                       double opening, long opening_step, global long* fault,
                       global const Potential* potentials, int potential_count) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const double3 acceleration =
      with_externals(field[i].xyz, potentials, potential_count, position, i);
  double3 v = vload3(i, velocity);
  if (closing != 0) {
    v = fma(acceleration, (double3)(closing / 2), v);
    check_finite(v, closing_step, fault);
  }
  if (opening != 0) {
    v = fma(acceleration, (double3)(opening / 2), v);
    const double3 x = fma(v, (double3)opening, vload3(i, position));
    check_finite(x, opening_step, fault);
    vstore3(x, i, position);
  }
  vstore3(v, i, velocity);
}
