// Puts the bodies in Morton order, and marks where the tree's nodes begin.
//
// A key holds `axis_bits` an axis, within a box around the bodies. Bodies that crowd into one key,
// as all do when one lies far away, form a run; a further round gives each run a box of its own. In
// the first round all bodies are one run.
//
// Defines: LEAF (the most bodies in a leaf), MEASURED (bodies a work-item of measure_runs).
#include "real.cl"

// Runs are longer than a leaf, so start / LEAF tells them apart. One this long is worth a round.
#define CROWD (3 * LEAF)

// A box has the sides 2^(2/3), 2^(1/3) and 1, so that its halves have its own shape. The halves and
// quarters of a cube are longer for their volume, and so have more neighbours.
#define PER_SIDE (double3)(0.6299605249474366, 0.7937005259840998, 1)

// The word after the levels' node counts.
#define ANOTHER_ROUND 8

// `runs` holds the start of each sorted body's run, or -1.
#define RUN_PARAMETERS                                                                        \
  global const double *position, int count, double per_length, int round, global uint *order, \
      global const int *runs, global uint *extents

// Of sorted body i from its run's first body, in our units.
INLINE double3 offset_in_run(global const double* position, double per_length, int round,
                             global const uint* order, int start, int i) {
  return (vload3(round ? order[i] : i, position) - vload3(round ? order[start] : 0, position)) *
         per_length;
}

// Raises each run's extent, as the bits of a float, to the largest offset in it.
kernel void measure_runs(RUN_PARAMETERS, global uint* status) {
  local uint largest_of_first;  // Nearly all would raise that one, and wait for each other.
  if (get_local_id(0) == 0) largest_of_first = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int stride = get_local_size(0);
  int i = get_group_id(0) * stride * MEASURED + get_local_id(0), run = -1;
  float largest = 0;
  bool crowded = false;
  for (int k = 0; k <= MEASURED; ++k, i += stride) {
    const int start = k == MEASURED || i >= count ? -1 : round ? runs[i] : 0;
    if (start != run) {
      if (largest > 0 && run == 0) atomic_max(&largest_of_first, as_uint(largest));
      if (largest > 0 && run > 0) atomic_max(extents + run / LEAF, as_uint(largest));
      run = start;
      largest = 0;
    }
    if (start < 0) continue;
    const double3 d = fabs(offset_in_run(position, per_length, round, order, start, i));
    const float extent = d.x + d.y + d.z < MAXFLOAT ? fmax(d.x, fmax(d.y, d.z)) : INFINITY;
    largest = fmax(largest, extent);
    crowded |= round && extent > 0 && i - start >= CROWD;
  }
  if (crowded) atomic_or(status + ANOTHER_ROUND, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && largest_of_first > 0) atomic_max(extents, largest_of_first);
}

// Two zeros after each of 21 bits.
INLINE ulong spread_bits(ulong bits) {
  bits = (bits | bits << 32) & 0x1f00000000ffffUL;
  bits = (bits | bits << 16) & 0x1f0000ff0000ffUL;
  bits = (bits | bits << 8) & 0x100f00f00f00f00fUL;
  bits = (bits | bits << 4) & 0x10c30c30c30c30c3UL;
  return (bits | bits << 2) & 0x1249249249249249UL;
}

// In the first round, bodies are kept apart by how many `classes` their softening exceeds. Later,
// the high bits keep each run in its place.
kernel void make_keys(RUN_PARAMETERS, global const double* mass, int class_count, double8 classes,
                      int axis_bits, global ulong* keys) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int start = round ? runs[i] : 0;
  if (start < 0) {
    keys[i] = (ulong)(i / LEAF * 2) << 3 * axis_bits;
    return;
  }
  const double half_side = 1 << (axis_bits - 1), extent = as_float(extents[start / LEAF]);
  const double3 offset = offset_in_run(position, per_length, round, order, start, i);
  const double3 place = offset * PER_SIDE * (extent > 0 ? half_side / extent : 0) + half_side;
  const uint3 cell = convert_uint3(fmin(fmax(place, 0.0), 2 * half_side - 1));
  ulong high = round ? start / LEAF * 2 + 1 : 0;
  if (round == 0) {
    order[i] = i;
    double limits[8];
    vstore8(classes, 0, limits);
    for (int k = 0; k < 7; ++k) high += k + 1 < class_count && mass[(size_t)count + i] > limits[k];
  }
  keys[i] = high << 3 * axis_bits | spread_bits(cell.x) << 2 | spread_bits(cell.y) << 1 |
            spread_bits(cell.z);
}

// How many of the `room` keys on one side of key i agree with it above the `loose` lowest bits.
INLINE int alike_keys(global const ulong* keys, int i, int side, uint room, int loose) {
  const ulong prefix = keys[i] >> loose;
  uint found = 0, step = 1;
  for (; found + step <= room && keys[i + side * (int)(found + step)] >> loose == prefix;
       step *= 2) {
    found += step;
  }
  while (step /= 2) {
    if (found + step <= room && keys[i + side * (int)(found + step)] >> loose == prefix) {
      found += step;
    }
  }
  return found;
}

// A node of level k is a largest binary cell with at most LEAF 8^k bodies. So one begins at body i,
// and bit k of its mark is set, if the smallest cell around bodies i - 1 and i holds more than
// that. Among equal keys, a body's number in its run stands in for further bits.
kernel void mark_nodes(global const ulong* keys, int count, int round, global int* runs,
                       global uchar* marks) {
  const int i = get_global_id(0);
  if (i >= count) {
    marks[i] = 0;
    return;
  }
  if (round && runs[i] < 0) return;
  const bool marked = round && runs[i] == i;
  const int before = alike_keys(keys, i, -1, i, 0);
  const int run = before + 1 + alike_keys(keys, i, 1, count - 1 - i, 0);
  runs[i] = run > LEAF ? i - before : -1;
  if (marked) return;

  uint size = UINT_MAX;
  if (before > 0) {
    const uint half_size = before & -before;
    size = min(2 * half_size, run - before + half_size);
  } else if (i > 0 && (keys[i] ^ keys[i - 1]) >> 63) {
    size = count;  // A shift by 64 would be one by 0.
  } else if (i > 0) {
    const int loose = 64 - clz(keys[i] ^ keys[i - 1]);
    size = alike_keys(keys, i, -1, i, loose) + 1 + alike_keys(keys, i, 1, count - 1 - i, loose);
  }
  uint mark = 0;
  for (int level = 0; level < 8; ++level) mark |= (size > (uint)LEAF << 3 * level) << level;
  marks[i] = mark;
}
