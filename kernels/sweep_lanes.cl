// Direct summation on a GPU, each pair once.
//
// A work-group of 32 lanes keeps a tile of targets in registers, TARGETS a lane, and sweeps blocks
// of 32 sources from the tile's own start onwards. In each of 32 turns a lane meets one source,
// and hands that source's running sums to its neighbour.
//
// A block is first done the quick way. In float32 that uses one float a coordinate, which is too
// coarse for a pair that is close compared with its reach. A block with such a pair is done again
// the careful way, with two floats a coordinate; so are the blocks of the tile itself, and all
// blocks unless the softening is one Plummer length.
//
// Defines: TARGETS, UNROLL (turns).
#include "fixed_point.cl"

#define TILE (LANES * TARGETS)
#define FOR_TARGETS(t) PRAGMA(unroll) for (int t = 0; t < TARGETS; ++t)

// At this share of the reach, rounded positions put about 4e-6 on a pair's force.
#define CLOSE (1.0f / 48)
// Where block after block has a close pair, as in a clump far from the centre, only two in this
// many try the quick way.
#define CAREFUL_RUN 16

// The quick way sums forces, not accelerations: both bodies then use one product, which saves
// register reads, and those are what limits the loop. Masses are boosted to keep the product in
// range, and a massless body is given a mass far below the fixed-point quantum.
#define BOOST 0x1p54f
#if REAL_BITS == 32
#define LEAST_MASS 0x1p-76f
#else
#define LEAST_MASS 0x1p-200
#endif

// The sources lie twice over, so that lane l finds turn t's at [l + t].
typedef struct {
  real4 high[2 * LANES];
  real4 low[REAL_BITS == 32 ? 2 * LANES : 1];
  real softening2[OWN_SOFTENING ? LANES : 1];
  real4 on_target[TARGETS][LANES];  // As of the last block that was accepted.
  real relay[LANES];
} Shared;

INLINE real4 boosted(Body body) {
  return (real4)(body.high.xyz, fmax(body.high.w, LEAST_MASS) * BOOST);
}

INLINE void share_sources(real4 source, local real4* to) {
  barrier(CLK_LOCAL_MEM_FENCE);
  to[get_local_id(0)] = to[get_local_id(0) + LANES] = source;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void hand_on(Sums* sums, local Shared* shared) {
  sums->x = from_next_lane(sums->x, shared->relay);
  sums->y = from_next_lane(sums->y, shared->relay);
  sums->z = from_next_lane(sums->z, shared->relay);
  if (POTENTIAL) sums->potential = from_next_lane(sums->potential, shared->relay);
}

// Adds the block's forces to `on_target`, and gives the pull on this lane's own source. Returns
// false if the block needs the careful way.
INLINE bool quick_block(const real4* targets, Body own, real softening2, local Shared* shared,
                        Sums* on_target, real4* on_own) {
  share_sources(boosted(own), shared->high);
  Sums on_source = no_sums();
  float nearest2 = MAXFLOAT;
  UNROLL_TURNS(UNROLL)
  for (int turn = 0; turn < LANES; ++turn) {
    const real4 source = shared->high[get_local_id(0) + turn];
    FOR_TARGETS(t) {
      const real dx = source.x - targets[t].x;
      const real dy = source.y - targets[t].y;
      const real dz = source.z - targets[t].z;
      const real r2 = length2(dx, dy, dz, softening2);
      const real weight = inverse_cube(r2) * targets[t].w * source.w;
      add_pull(&on_target[t], weight, dx, dy, dz, r2);
      add_pull(&on_source, weight, dx, dy, dz, r2);
      // As integers, which order alike: some GPUs then take the least of three at once.
      if (REAL_BITS == 32) nearest2 = as_float(min(as_int(nearest2), as_int((float)r2)));
    }
    if (REAL_BITS == 32) nearest2 = from_next_lane(nearest2, shared->relay);
    hand_on(&on_source, shared);
  }
  *on_own = total(on_source) * (1 / (boosted(own).w * BOOST));
  const float close = (float)own.low.w * CLOSE;
  return REAL_BITS == 64 ||
         count_lanes(nearest2 < close * close + softening2, (local uint*)shared->relay) == 0;
}

// Pairs 32 targets, of which this lane's is body i, with those sources of the block that come
// after them. Returns the pull on this lane's target.
INLINE real4 careful_targets(Body body, int i, int first_source, int count, local Shared* shared,
                             Sums* on_source) {
  const int lane = get_local_id(0);
  const Targets target = {body.high.x, body.high.y, body.high.z,      body.high.w,    body.low.x,
                          body.low.y,  body.low.z,  too_close2(body), body.softening2};
  Sums on_target = no_sums();
  UNROLL_TURNS(4)
  for (int turn = 0; turn < LANES; ++turn) {
    const Body source = {
        shared->high[lane + turn], REAL_BITS == 32 ? shared->low[lane + turn] : (real4)0,
        OWN_SOFTENING ? shared->softening2[(lane + turn) % LANES] : body.softening2};
    const int j = first_source + (lane + turn) % LANES;
    interact(&target, i < j && j < count ? -1 : 0, source, &on_target, on_source);
    hand_on(on_source, shared);
  }
  return total(on_target);
}

// Adds the block's forces to the shared sums, and returns the pull on this lane's own source.
INLINE real4 careful_block(global const double* position, global const double* mass, int tile,
                           int first_source, int count, Units units, local Shared* shared) {
  const int lane = get_local_id(0);
  const Body own = load_body(position, mass, first_source + lane, count, units);
  if (OWN_SOFTENING) {
    barrier(CLK_LOCAL_MEM_FENCE);
    shared->softening2[lane] = own.softening2;
  }
  share_sources(own.high, shared->high);
  if (REAL_BITS == 32) share_sources(own.low, shared->low);
  Sums on_source = no_sums();
#pragma unroll 1
  for (int t = 0; t < min(TARGETS, (first_source - tile) / LANES + 1); ++t) {
    const int i = tile + t * LANES + lane;
    const Body body = load_body(position, mass, i, count, units);
    shared->on_target[t][lane] +=
        careful_targets(body, i, first_source, count, shared, &on_source) *
        (boosted(body).w * BOOST);
  }
  return total(on_source);
}

// Work-group (g, r) takes tile first_tile + r. The tile's sources are dealt out, block by block,
// to as many groups as give each `span` sources.
kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void sweep(SWEEP_PARAMETERS, int span,
                                                                     int first_tile,
                                                                     int first_group) {
  local Shared shared;
  const int lane = get_local_id(0);
  const int tile = (first_tile + get_group_id(1)) * TILE;
  const int group = first_group + get_group_id(0);
  const int groups = (count - tile + span - 1) / span;
  if (group >= groups) return;
  const Accumulators sums = {high, low, overflowed, count, limit};

  real4 targets[TARGETS];
  Sums on_target[TARGETS];
  FOR_TARGETS(t) {
    targets[t] = boosted(load_body(position, mass, tile + t * LANES + lane, count, units));
    on_target[t] = no_sums();
    shared.on_target[t][lane] = 0;
  }

  int careful_blocks = 0;  // In a row.
  for (int first = tile + group * LANES; first < count; first += groups * LANES) {
    const Body own = load_body(position, mass, first + lane, count, units);
    real4 on_own;
    if (!SPLINE && !OWN_SOFTENING && first >= tile + TILE && careful_blocks % CAREFUL_RUN < 2 &&
        quick_block(targets, own, softening2(units), &shared, on_target, &on_own)) {
      careful_blocks = 0;
      FOR_TARGETS(t) shared.on_target[t][lane] = total(on_target[t]);
    } else {
      careful_blocks += first >= tile + TILE;
      on_own = careful_block(position, mass, tile, first, count, units, &shared);
      FOR_TARGETS(t) {
        const real4 sum = shared.on_target[t][lane];
        on_target[t] = (Sums){sum.x, sum.y, sum.z, sum.w};
      }
    }
    deposit(sums, first + lane, own.low.w, reversed(on_own));
  }

  FOR_TARGETS(t) {
    const int i = tile + t * LANES + lane;
    deposit(sums, i, load_body(position, mass, i, count, units).low.w,
            total(on_target[t]) * (1 / (targets[t].w * BOOST)));
  }
}
