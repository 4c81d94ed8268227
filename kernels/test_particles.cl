// The direct sum where most bodies are massless: every body against those with mass, in float64.
#define POTENTIAL 1
#include "softening.cl"
#include "sums.cl"

// In our units.
typedef struct {
  double x, y, z, mass, softening2, body;
} Source;

kernel void gather_sources(global const double* position, global const double* mass, int count,
                           Units units, global const int* bodies, int source_count,
                           global Source* sources) {
  const int s = get_global_id(0);
  if (s >= source_count) return;
  const int i = bodies[s];
  const double3 x = vload3(i, position) * units.per_length;
  const Source source = {
      x.x, x.y, x.z, mass[i] * units.per_mass, body_softening2(mass, i, count, units), i};
  sources[s] = source;
}

// A work-item adds the pull of a run of sources to the field of WIDTH bodies; the first run
// replaces the field. Bodies below `least_level` may be passed over.
kernel void pull_of_sources(global const double* position, global const double* mass, int count,
                            Units units, global const Source* sources, int first_source,
                            int end_source, int first_body, int end_body,
                            global const uchar* step_levels, int least_level,
                            global double4* field) {
  const int first = first_body + get_global_id(0) * WIDTH;
  if (first >= end_body) return;
  bool wanted = least_level == 0;
  double columns[4][WIDTH];
  for (int k = 0; k < WIDTH; ++k) {
    const int i = min(first + k, end_body - 1);
    for (int axis = 0; axis < 3; ++axis) columns[axis][k] = position[3 * (size_t)i + axis];
    columns[3][k] = body_softening2(mass, i, count, units);
    wanted = wanted || step_levels[i] >= least_level;
  }
  if (!wanted) return;
  const realv x = LOAD_VECTOR(columns[0]) * units.per_length;
  const realv y = LOAD_VECTOR(columns[1]) * units.per_length;
  const realv z = LOAD_VECTOR(columns[2]) * units.per_length;
  const realv own_softening2 = LOAD_VECTOR(columns[3]);
  const realv body = LOAD_VECTOR(kCounting) + (double)first;

  Sums pull = no_sums();
#pragma unroll 4
  for (int s = first_source; s < end_source; ++s) {
    const Source source = sources[s];
    const realv dx = source.x - x, dy = source.y - y, dz = source.z - z;
    const Law law = softened(dx, dy, dz, pair_softening2(own_softening2, source.softening2));
    add_pull(&pull, body != source.body ? source.mass * law.cube : (realv)0, dx, dy, dz, law.lever);
  }
  double4 each[WIDTH];
  unpack_sums(pull, each);
  for (int k = 0; k < min(WIDTH, end_body - first); ++k) {
    field[first + k] =
        to_field(each[k], units) + (first_source > 0 ? field[first + k] : (double4)0);
  }
}
