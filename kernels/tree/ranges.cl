// Lays ranges of numbers end to end, one range from each lane, so that lanes can then share out the
// numbers evenly.
#ifndef TREE_RANGES_CL
#define TREE_RANGES_CL

#include "vendor.cl"

typedef struct {
  uint ends[LANES];
  int shifts[LANES];
  uint relay[LANES];
} Ranges;

// All lanes must call it. Returns where this lane's range ends, and the last one.
INLINE Scan join_ranges(int first, uint length, local Ranges* ranges) {
  const Scan scan = scan_lanes(length, ranges->relay);
  sync_lanes();
  ranges->ends[get_local_id(0)] = scan.through;
  ranges->shifts[get_local_id(0)] = first - (int)(scan.through - length);
  sync_lanes();
  return scan;
}

// The number at `place`, which must be before the end.
INLINE int number_at(uint place, local const Ranges* ranges) {
  int owner = 0;
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) {
    if (ranges->ends[owner + step - 1] <= place) owner += step;
  }
  return ranges->shifts[owner] + (int)place;
}

#endif
