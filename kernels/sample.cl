// The field at a sample of the bodies, by a direct sum in float64.
#define POTENTIAL 1
#include "softening.cl"
#include "sums.cl"

// Work-item (s, k) adds the pull of slab k of the sources from `first_source` on to sums[k][...],
// for WIDTH samples.
kernel void sum_at_samples(global const double* position, global const double* mass, int count,
                           Units units, global const int* samples, int sample_count,
                           int first_source, int slab_length, global double4* sums) {
  const int first = get_global_id(0) * WIDTH, slab = get_global_id(1);
  if (first >= sample_count) return;
  double columns[5][WIDTH];
  for (int k = 0; k < WIDTH; ++k) {
    const int i = samples[min(first + k, sample_count - 1)];
    for (int axis = 0; axis < 3; ++axis) columns[axis][k] = position[3 * (size_t)i + axis];
    columns[3][k] = body_softening2(mass, i, count, units);
    columns[4][k] = i;
  }
  const realv x = LOAD_VECTOR(columns[0]) * units.per_length;
  const realv y = LOAD_VECTOR(columns[1]) * units.per_length;
  const realv z = LOAD_VECTOR(columns[2]) * units.per_length;
  const realv own_softening2 = LOAD_VECTOR(columns[3]), body = LOAD_VECTOR(columns[4]);

  Sums pull = no_sums();
  const long begin = first_source + (long)slab * slab_length;
  const int end = min((long)count, begin + slab_length);
#pragma unroll 4
  for (int j = min(begin, (long)end); j < end; ++j) {
    const double3 source = vload3(j, position) * units.per_length;
    const realv dx = source.x - x, dy = source.y - y, dz = source.z - z;
    const Law law = softened(
        dx, dy, dz, pair_softening2(own_softening2, body_softening2(mass, j, count, units)));
    const realv pulling = body != (double)j ? (realv)(mass[j] * units.per_mass) : (realv)0;
    add_pull(&pull, pulling != 0.0 ? pulling * law.cube : (realv)0, dx, dy, dz, law.lever);
  }
  double4 each[WIDTH];
  unpack_sums(pull, each);
  for (int k = 0; k < min(WIDTH, sample_count - first); ++k) {
    sums[slab * sample_count + first + k] += each[k];
  }
}

// Writes physics::SampledField's two fields for each sample.
kernel void collect_samples(global const double4* sums, int slabs, Units units,
                            global const int* samples, int sample_count,
                            global const double4* field, global double4* both) {
  const int s = get_global_id(0);
  if (s >= sample_count) return;
  double4 sum = 0;
  for (int slab = 0; slab < slabs; ++slab) sum += sums[slab * sample_count + s];
  both[2 * s] = to_field(sum, units);
  both[2 * s + 1] = field[samples[s]];
}
