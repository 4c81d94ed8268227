// What the host asks of the external potentials, for the bodies from `first` up to `end`.
#include "external.cl"

// As in the step for pairs, no approach is taken to come closer than 2^-8 of the present distance.
#define MOST_HALVINGS 8

#define PROBE_PARAMETERS                                                                  \
  global const Potential *potentials, int potential_count, global const double *position, \
      global const double *velocity, int first, int end

kernel void external_fields(PROBE_PARAMETERS, global double4* fields) {
  const int k = get_global_id(0);
  if (k >= end - first) return;
  fields[k] = external_field(potentials, potential_count, vload3(first + k, position));
}

// In the plane z = 0, where a disc is deepest: the tide across the plane in x, which for a sphere
// is the square of the angular speed; and the potential in y.
INLINE double2 in_plane(global const Potential* potentials, int count, double radius) {
  const double z = 0x1p-30 * radius;
  const double4 field = external_field(potentials, count, (double3)(radius, 0, z));
  return (double2)(-field.z / z, field.w);
}

// The time in which each body's pull turns through a radian at its pericentre, which is found from
// its energy and angular momentum.
kernel void passage_times(PROBE_PARAMETERS, double duration, global double* times) {
  const int k = get_global_id(0);
  if (k >= end - first) return;
  const double3 x = vload3(first + k, position), v = vload3(first + k, velocity);
  const double energy = norm2(v) / 2 + external_field(potentials, potential_count, x).w;
  const double spin2 = norm2(outer(x, v));
  // A body at the very centre is taken from as far out as it gets.
  double radius = sqrt(norm2(x));
  if (radius == 0) {
    radius = sqrt(norm2(v)) * duration;
    for (int tries = 0; tries < 64 && in_plane(potentials, potential_count, radius).y > energy;
         ++tries) {
      radius /= 2;
    }
  }
  const bool leaving = energy >= 0 && inner(x, v) > 0;
  // Inwards by halves while it can get there, then by ever smaller factors.
  double factor = 0.5;
  for (int halvings = 0; !leaving && halvings < MOST_HALVINGS && factor < 0.95;) {
    const double nearer = factor * radius;
    const double barrier_energy =
        spin2 / (2 * nearer * nearer) + in_plane(potentials, potential_count, nearer).y;
    if (barrier_energy <= energy) radius = nearer;
    if (barrier_energy <= energy && factor == 0.5) {
      ++halvings;
    } else {
      factor = sqrt(factor);
    }
  }
  const double2 there = in_plane(potentials, potential_count, radius);
  const double rate2 = there.x * fmax(1.0, 2 * (energy - there.y) / -there.y);
  times[k] = rate2 > 0 ? 1 / sqrt(rate2) : INFINITY;
}
