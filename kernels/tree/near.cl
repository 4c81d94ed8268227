// The near field, pair by pair, and the field that it makes with the far one. A work-group takes
// one leaf. Each lane holds a few of its bodies, and as many copies of the leaf as fit in the lanes
// share out the sources, so a leaf that is half empty wastes little.
//
// Defines: LEAF, TARGETS (vectors a lane), POTENTIAL, and SUBTOTALS: 1 to sum each tile from zero,
// so that one strong pull does not round away all the weak ones after it.
#include "sums.cl"
#include "tree/nodes.cl"
#include "tree/ranges.cl"

#define TILE 256
#define HELD (TARGETS * WIDTH)
// A CPU skips the vectors that are empty.
#define FOR_TARGETS(t) \
  PRAGMA(unroll) for (int t = 0; t < TARGETS; ++t) if (LANES > 1 || t * WIDTH < bodies)
#define ROUNDING (REAL_BITS == 32 ? 0x1p-24f : 0x1p-53f)

typedef struct {
  real4 tile[TILE];  // Places from the leaf's middle, and masses; at the end, the lanes' sums.
  real softening2[OWN_SOFTENING ? TILE : 1];
  Ranges ranges;
} Shared;

typedef struct {
  realv x, y, z, softening2;
} Targets;

INLINE void stage(Point point, double3 middle, int slot, local Shared* shared) {
  shared->tile[slot] = (real4)(to_real3(PLACE(point) - middle), point.mass);
  if (OWN_SOFTENING) shared->softening2[slot] = point.softening2;
}

// WIDTH staged bodies; past the last, the last again.
INLINE Targets staged_targets(int first, int bodies, local const Shared* shared) {
  real columns[4][WIDTH];
  for (int k = 0; k < WIDTH; ++k) {
    const int slot = min(first + k, bodies - 1);
    columns[0][k] = shared->tile[slot].x;
    columns[1][k] = shared->tile[slot].y;
    columns[2][k] = shared->tile[slot].z;
    columns[3][k] = OWN_SOFTENING ? shared->softening2[slot] : 0;
  }
  const Targets targets = {LOAD_VECTOR(columns[0]), LOAD_VECTOR(columns[1]),
                           LOAD_VECTOR(columns[2]), LOAD_VECTOR(columns[3])};
  return targets;
}

// Leaves out the targets whose element of `counted` is 0. `tide` keeps the largest m / r^3.
INLINE void add_source(Targets targets, realv counted, real4 source, real softening2, Sums* sums,
                       realv* tide) {
  const realv dx = source.x - targets.x, dy = source.y - targets.y, dz = source.z - targets.z;
  const Law law = softened(dx, dy, dz, pair_softening2(targets.softening2, softening2));
  const realv weight = counted != (real)0 ? source.w * law.cube : (realv)0;
  add_pull(sums, weight, dx, dy, dz, law.lever);
  *tide = larger(*tide, weight);
}

// The near field at sorted body i, with each difference taken before it is rounded.
INLINE real4 careful_pull(int i, int leaf, global const int* list, int length,
                          global const Point* points, global const uint4* sources) {
  const Point own = points[i];
  Sums sums = no_sums();
  for (int entry = -1; entry < length; ++entry) {
    const Source node = load_source(sources, entry < 0 ? leaf : list[entry]);
    const int end = node.first_body + node.bodies;
    Sums subtotal = no_sums();
    for (int first = node.first_body; first < end; first += WIDTH) {
      real columns[5][WIDTH];
      for (int k = 0; k < WIDTH; ++k) {
        const Point other = points[min(first + k, end - 1)];
        const real3 d = to_real3(PLACE(other) - PLACE(own));
        columns[0][k] = d.x;
        columns[1][k] = d.y;
        columns[2][k] = d.z;
        columns[3][k] = first + k < end && first + k != i ? other.mass : 0;
        columns[4][k] = other.softening2;
      }
      const realv dx = LOAD_VECTOR(columns[0]), dy = LOAD_VECTOR(columns[1]);
      const realv dz = LOAD_VECTOR(columns[2]), mass = LOAD_VECTOR(columns[3]);
      const Law law =
          softened(dx, dy, dz, pair_softening2(LOAD_VECTOR(columns[4]), own.softening2));
      add_pull(&subtotal, mass != (real)0 ? mass * law.cube : (realv)0, dx, dy, dz, law.lever);
    }
    sums = both_sums(sums, subtotal);
  }
  return total(sums);
}

LANES_KERNEL near(PASS_PARAMETERS, global const real4* pulls, global const uint* order,
                  float tolerance, global double4* field) {
  local Shared shared;
  const int lane = get_local_id(0), leaf = first_node + get_group_id(0);
  global const Receiver* own = receivers + leaf;
  if (!in_scope(own, scope)) return;
  const double3 middle = PLACE(*own);
  const int first_body = own->first_body, bodies = own->bodies;
  global const int* list = entries + lists[leaf].start + lists[leaf].lengths[kFar];
  const int length = lists[leaf].lengths[kNear];
  const int lanes_a_copy = (bodies + HELD - 1) / HELD, copies = LANES / lanes_a_copy;
  const int first_target = lane % lanes_a_copy * HELD;
  const int copy = lane / lanes_a_copy < copies ? lane / lanes_a_copy : TILE;
#define SOFTENING2(slot) (OWN_SOFTENING ? shared.softening2[slot] : softening2(units))

  for (int k = lane; k < bodies; k += LANES) stage(points[first_body + k], middle, k, &shared);
  sync_lanes();
  Targets targets[TARGETS];
  Sums sums[TARGETS];
  realv tide = 0;
  FOR_TARGETS(t) {
    targets[t] = staged_targets(first_target + t * WIDTH, bodies, &shared);
    sums[t] = no_sums();
  }
  for (int j = copy; j < bodies; j += copies) {
    FOR_TARGETS(t) {
      const realv number = LOAD_VECTOR(kCounting) + (real)(first_target + t * WIDTH);
      add_source(targets[t], number < (real)bodies ? number - (real)j : (realv)0, shared.tile[j],
                 SOFTENING2(j), &sums[t], &tide);
    }
  }

  for (int first_entry = 0; first_entry < length; first_entry += LANES) {
    const bool listed = first_entry + lane < length;
    const Source node = load_source(sources, listed ? list[first_entry + lane] : leaf);
    const int all = join_ranges(node.first_body, listed ? node.bodies : 0, &shared.ranges).total;
    for (int first = 0; first < all; first += TILE) {
      const int staged = min(TILE, all - first);
      sync_lanes();
      for (int k = lane; k < staged; k += 4 * LANES) {
        // Without a branch, so that four loads are under way at once.
        Point four[4];
#pragma unroll
        for (int q = 0; q < 4; ++q) {
          four[q] = points[number_at(first + min(k + q * LANES, staged - 1), &shared.ranges)];
        }
#pragma unroll
        for (int q = 0; q < 4; ++q) stage(four[q], middle, k + q * LANES, &shared);
      }
      sync_lanes();
      Sums subtotals[TARGETS];
      FOR_TARGETS(t) subtotals[t] = SUBTOTALS ? no_sums() : sums[t];
#pragma unroll 2
      for (int j = copy; j < staged; j += copies) {
        FOR_TARGETS(t)
        add_source(targets[t], 1, shared.tile[j], SOFTENING2(j), &subtotals[t], &tide);
      }
      FOR_TARGETS(t) sums[t] = SUBTOTALS ? both_sums(sums[t], subtotals[t]) : subtotals[t];
    }
  }

  sync_lanes();
  real check = sum_elements(tide);
  FOR_TARGETS(t) {
    real4 each[WIDTH];
    unpack_sums(sums[t], each);
    for (int k = 0; k < WIDTH; ++k) shared.tile[lane * HELD + t * WIDTH + k] = each[k];
    if (isnan(sum_elements(sums[t].x))) check = NAN;
  }
  sync_lanes();
  // Rounding moves a body by a share of the leaf's radius, which the strongest tide turns into a
  // force.
  const bool sound = check * (ROUNDING * own->radius) <= tolerance * lists[leaf].pull;
  const bool careful = count_lanes(!sound, shared.ranges.relay) > 0;

  for (int k = lane; k < bodies; k += LANES) {
    const int i = first_body + k;
    if (i < scope.begin || i >= scope.end) continue;
    real4 sum = 0;
    for (int c = 0; c < copies; ++c) sum += shared.tile[c * lanes_a_copy * HELD + k];
    if (careful) sum = careful_pull(i, leaf, list, length, points, sources);
    field[order[i]] = to_field(convert_double4(sum + pulls[i - scope.begin]), units);
  }
}
