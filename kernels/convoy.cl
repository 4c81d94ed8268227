// Small systems, any number side by side, at one launch a force evaluation. A system's bits depend
// neither on the others nor on TARGETS.
//
// A work-group is TEAMS teams of 32 lanes. A team sums the pulls on TARGETS bodies, each lane from
// every 32nd source, and the group then kicks and drifts those bodies. Each pair is computed twice,
// which spares atomic sums and the launch that would collect them. A target for which float32 will
// not do is summed again in float64, by the whole group.
//
// Defines: TEAMS (4), TARGETS (1, 2, 4 or 8).
#include "berth.cl"

#define GROUP (TEAMS * LANES)
#include "group_sum.cl"

#define FOR_TARGETS(t) PRAGMA(unroll) for (int t = 0; t < TARGETS; ++t)
#define GROUP_TARGETS (TEAMS * TARGETS)
// Sources in local memory at once.
#define TILE (REAL_BITS == 32 ? 1024 : 512)
// A column of lanes' sums is one longer than it needs, so that columns start in different banks.
#define COLUMN (LANES + 1)
#define COMPONENTS (3 + POTENTIAL)
#define UNROLL (TARGETS == 8 ? 4 : 8)

// Below these, terms that underflow in float32 could matter.
#define LEAST_PULL (REAL_BITS == 32 ? 0x1p-56f : 0)
#define LEAST_DEPTH (REAL_BITS == 32 ? 0x1p-16f : 0)

typedef union {
  real4 sources[TILE];
  real by_lane[2 * GROUP_TARGETS * COLUMN];  // Two components at a time.
  double4 exact[GROUP];
} Scratch;

typedef struct {
  Scratch scratch;
  real sum[4][GROUP_TARGETS];
  uint lacking;  // A bit for each target that needs float64.
} Shared;

// Adds this lane's source to every target but the one numbered `own`.
INLINE void add_source(real4 source, int own, const real4* targets, real softening2, Sums* sums,
                       int* nearest2) {
  FOR_TARGETS(t) {
    const real dx = source.x - targets[t].x;
    const real dy = source.y - targets[t].y;
    const real dz = source.z - targets[t].z;
    const real r2 = t == own ? 0x1p60f : length2(dx, dy, dz, softening2);
    add_pull(&sums[t], t == own ? 0 : source.w * inverse_cube(r2), dx, dy, dz, r2);
    if (REAL_BITS == 32) nearest2[t] = min(nearest2[t], as_int((float)r2));
  }
}

// This lane's part of the sums of its team's targets. One with a close pair is NaN.
INLINE void sum_quickly(global const real4* bodies, int count, int group_first, real softening2,
                        local Shared* shared, Sums* sums) {
  const int item = get_local_id(0), lane = item % LANES;
  const int first = group_first + item / LANES * TARGETS, own_block = group_first / LANES * LANES;
  real4 targets[TARGETS];
  int nearest2[TARGETS];
  FOR_TARGETS(t) {
    targets[t] = bodies[first + t];
    sums[t] = no_sums();
    nearest2[t] = INT_MAX;
  }
  add_source(bodies[own_block + lane], own_block + lane - first, targets, softening2, sums,
             nearest2);
  // The other blocks, from the next one on and around, so that groups read from different places.
  const int padded = (count + LANES - 1) / LANES * LANES;
  for (int done = LANES; done < padded; done += TILE) {
    const int length = min(TILE, padded - done);
    real4 loaded[TILE / GROUP];
#pragma unroll
    for (int k = 0; k < TILE / GROUP; ++k) {
      const int j = own_block + done + min(k * GROUP + item, length - 1);
      loaded[k] = bodies[j < padded ? j : j - padded];
    }
#pragma unroll
    for (int k = 0; k < TILE / GROUP; ++k) shared->scratch.sources[k * GROUP + item] = loaded[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_TURNS(UNROLL)
    for (int block = 0; block < length; block += LANES) {
      add_source(shared->scratch.sources[block + lane], -1, targets, softening2, sums, nearest2);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  FOR_TARGETS(t) {
    const float reach = reach_of(convert_float3(targets[t].xyz)), close = reach * CLOSE;
    const bool coarse = as_float(nearest2[t]) < close * close + softening2 || reach >= REPAIR_REACH;
    if (REAL_BITS == 32 && coarse) sums[t].x = NAN;
  }
}

// Adds up the lanes' parts of x and y, or of z and the potential, into shared->sum.
INLINE void gather_sums(const Sums* sums, int second, local Shared* shared) {
  const int item = get_local_id(0);
  local real* columns = shared->scratch.by_lane;
  FOR_TARGETS(t) {
    const int place = (item / LANES * TARGETS + t) * COLUMN + item % LANES;
    columns[place] = second ? sums[t].z : sums[t].x;
    columns[place + GROUP_TARGETS * COLUMN] = second ? sums[t].potential : sums[t].y;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < (second ? COMPONENTS - 2 : 2) * GROUP_TARGETS) {
    real quarters[4] = {0, 0, 0, 0};
#pragma unroll
    for (int k = 0; k < LANES; ++k) quarters[k % 4] += columns[item * COLUMN + k];
    shared->sum[2 * second + item / GROUP_TARGETS][item % GROUP_TARGETS] =
        (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// A massless source pulls nothing, even from the same place.
INLINE double4 sum_exactly(global const double4* bodies, int count, int i, Units units,
                           local double4* scratch) {
  const int item = get_local_id(0);
  const double3 target = bodies[i].xyz;
  double4 sum = 0;
  for (int first = item; first < count + item; first += 4 * GROUP) {
    double4 sources[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) sources[k] = bodies[min(first + k * GROUP, count - 1)];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int j = first + k * GROUP;
      const double3 d = (sources[k].xyz - target) * units.per_length;
      const double r2 = fma(d.z, d.z, fma(d.y, d.y, fma(d.x, d.x, units.softening2)));
      const double weight = sources[k].w * inverse_cube64(r2);
      const bool pulls = j < count && j != i && sources[k].w != 0;
      sum = fma((double4)(pulls ? weight : 0), (double4)(d, r2), sum);
    }
  }
  return group_sum(sum, scratch);
}

// Evaluates the field of the system in row r, closes its stage, and opens the next if it has one.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void step_systems(global char* berths,
                                                                            int room, int launch) {
  local Shared shared;
  const Berth berth = berth_of(berths, room, get_group_id(1));
  global const Voyage* voyage = &berth.head->voyage;
  const int item = get_local_id(0), first = get_group_id(0) * GROUP_TARGETS, count = voyage->count;
  if (first >= count || launch >= voyage->launches) return;
  if (item == 0) shared.lacking = 0;
  Sums sums[TARGETS];
  sum_quickly(berth.rounded + launch % 2 * room, count, first, softening2(voyage->units), &shared,
              sums);
  gather_sums(sums, 0, &shared);
  gather_sums(sums, 1, &shared);

  const bool moves = item < GROUP_TARGETS && first + item < count;
  const int own = item % GROUP_TARGETS;
  const real4 quick = (real4)(shared.sum[0][own], shared.sum[1][own], shared.sum[2][own],
                              POTENTIAL ? shared.sum[3][own] : 0);
  const real pull = fabs(quick.x) + fabs(quick.y) + fabs(quick.z);
  const bool lacks_pull = !(pull >= LEAST_PULL && isfinite(pull));
  const bool lacks_depth = POTENTIAL && !(quick.w >= LEAST_DEPTH && isfinite(quick.w));
  if (moves && (lacks_pull || lacks_depth)) atomic_or(&shared.lacking, 1u << item);
  barrier(CLK_LOCAL_MEM_FENCE);
  double4 sum = convert_double4(quick);
#pragma unroll 1
  for (uint lacking = shared.lacking; lacking != 0; lacking &= lacking - 1) {
    const int t = popcount(~lacking & (lacking - 1));
    const double4 exact = sum_exactly(berth.position + launch % 2 * room, count, first + t,
                                      voyage->units, shared.scratch.exact);
    sum = item != t ? sum : lacks_pull ? exact : (double4)(sum.xyz, exact.w);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (moves) close_stage(berth, launch, first + item, to_field(sum, voyage->units));
  barrier(CLK_LOCAL_MEM_FENCE);  // Without it, PoCL 3.1 takes that branch in every work-item.
}
