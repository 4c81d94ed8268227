// Direct summation on a GPU, each pair once.
//
// A work-group of 32 lanes keeps a tile of targets in registers, TARGETS a lane, and sweeps blocks
// of 32 sources from the tile's own start onwards. In each of 32 turns a lane meets one source,
// and hands that source's running sum to its neighbour.
//
// In float32 a block is first tried the quick way, with one float a coordinate. That is too coarse
// for a pair closer than about 1/50 of its reach, and finding such a pair costs no instruction:
// separations are zoomed so that 1 / r^3 overflows just there. A block that overflows is done
// again the careful way, with two floats a coordinate.
//
// Defines: TARGETS, UNROLL (turns).
#include "fixed_point.cl"

#define TILE (LANES * TARGETS)
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(unroll count)

// (2^-37 r / reach)^-3 passes 2^128 at r = reach / 51.
#define ZOOM 0x1p-37f
// Where blocks keep overflowing, as in a clump far from the centre, this many skip the quick way.
#define CAREFUL_RUN 8

// A target for the quick way. In float32 it is zoomed by `zoom`, and its mass is divided by the
// square of its reach, so that sums on a source are all in one unit.
typedef struct {
  real x, y, z, mass, softening2, zoom, reach;
} QuickTarget;

// The sources lie twice over, so that lane l finds turn t's at [l + t].
typedef struct {
  real4 high[2 * LANES];
  real4 low[REAL_BITS == 32 ? 2 * LANES : 1];
  real4 on_target[TARGETS][LANES];
  float reach[TARGETS][LANES];
  real relay[LANES];
} Shared;

// Of a power of two: exact, which a float32 division need not be.
INLINE float reciprocal(float power) { return as_float(0x7f000000 - as_int(power)); }

INLINE QuickTarget quick_target(Body body, real softening2) {
  const real reach = REAL_BITS == 32 ? body.low.w : 1, near = reciprocal(reach);
  const real zoom = REAL_BITS == 32 ? ZOOM * near : 1;
  const QuickTarget target = {body.high.x * zoom,
                              body.high.y * zoom,
                              body.high.z * zoom,
                              body.high.w * near * near,
                              softening2 * zoom * zoom,
                              zoom,
                              reach};
  return target;
}

INLINE void hand_on(Sums* sums, local Shared* shared) {
  sums->x = from_next_lane(sums->x, shared->relay);
  sums->y = from_next_lane(sums->y, shared->relay);
  sums->z = from_next_lane(sums->z, shared->relay);
  if (POTENTIAL) sums->potential = from_next_lane(sums->potential, shared->relay);
}

INLINE real4 unzoom(Sums sums, real zoom) {
  return total(sums) * (real4)(zoom * zoom, zoom * zoom, zoom * zoom, zoom);
}

// Returns false, having added nothing, if the block needs the careful way.
INLINE bool quick_block(const QuickTarget* targets, local Shared* shared, real4* on_own_source) {
  const int lane = get_local_id(0);
  Sums on_target[TARGETS];
#pragma unroll
  for (int t = 0; t < TARGETS; ++t) on_target[t] = no_sums();
  Sums on_source = no_sums();

  UNROLL_BY(UNROLL)
  for (int turn = 0; turn < LANES; ++turn) {
    const real4 source = shared->high[lane + turn];
#pragma unroll
    for (int t = 0; t < TARGETS; ++t) {
      const QuickTarget target = targets[t];
      const real dx = fma(source.x, target.zoom, -target.x);
      const real dy = fma(source.y, target.zoom, -target.y);
      const real dz = fma(source.z, target.zoom, -target.z);
      const real r2 = length2(dx, dy, dz, target.softening2);
      const real cube = inverse_cube(r2);
      add_pull(&on_target[t], source.w * cube, dx, dy, dz, r2);
      add_pull(&on_source, -(target.mass * cube), dx, dy, dz, -r2 * target.reach);
    }
    hand_on(&on_source, shared);
  }

  if (REAL_BITS == 32 && in_any_lane(!isfinite(on_source.x), shared->relay)) return false;
#pragma unroll
  for (int t = 0; t < TARGETS; ++t) {
    shared->on_target[t][lane] += unzoom(on_target[t], targets[t].zoom);
  }
  *on_own_source = unzoom(on_source, REAL_BITS == 32 ? ZOOM : 1);
  return true;
}

// Pairs 32 targets, of which this lane's is body i, with those sources of the block that come
// after them. Returns the pull on this lane's target.
INLINE real4 careful_block(Body body, int i, int first_source, int count, real softening2,
                           local Shared* shared, Sums* on_source) {
  const int lane = get_local_id(0);
  const Targets target = {body.high.x, body.high.y, body.high.z, body.high.w,
                          body.low.x,  body.low.y,  body.low.z,  too_close2(body)};
  Sums on_target = no_sums();
  UNROLL_BY(UNROLL)
  for (int turn = 0; turn < LANES; ++turn) {
    const Body source = {shared->high[lane + turn],
                         REAL_BITS == 32 ? shared->low[lane + turn] : (real4)0};
    const int j = first_source + (lane + turn) % LANES;
    interact(&target, i < j && j < count ? -1 : 0, source, softening2, &on_target, on_source);
    hand_on(on_source, shared);
  }
  return total(on_target);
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
  const real softening2 = units.softening2;

  QuickTarget targets[TARGETS];
#pragma unroll
  for (int t = 0; t < TARGETS; ++t) {
    const Body body = load_body(position, mass, tile + t * LANES + lane, count, units);
    targets[t] = quick_target(body, softening2);
    shared.on_target[t][lane] = 0;
    shared.reach[t][lane] = body.low.w;
  }

  int overflows = 0;  // In a row.
  for (int first = tile + group * LANES; first < count; first += groups * LANES) {
    const Body source = load_body(position, mass, first + lane, count, units);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared.high[lane] = shared.high[lane + LANES] = source.high;
    if (REAL_BITS == 32) shared.low[lane] = shared.low[lane + LANES] = source.low;
    barrier(CLK_LOCAL_MEM_FENCE);

    real4 on_source;
    const bool in_tile = first < tile + TILE;
    if (!in_tile && overflows % CAREFUL_RUN < 2 && quick_block(targets, &shared, &on_source)) {
      overflows = 0;
    } else {
      if (!in_tile) ++overflows;
      Sums careful = no_sums();
#pragma unroll 1
      for (int t = 0; t < min(TARGETS, (first - tile) / LANES + 1); ++t) {
        const int i = tile + t * LANES + lane;
        shared.on_target[t][lane] += careful_block(load_body(position, mass, i, count, units), i,
                                                   first, count, softening2, &shared, &careful);
      }
      on_source = total(careful);
    }
    deposit(sums, first + lane, source.low.w, on_source);
  }

#pragma unroll
  for (int t = 0; t < TARGETS; ++t) {
    const int i = tile + t * LANES + lane;
    deposit(sums, i, shared.reach[t][lane], shared.on_target[t][lane]);
  }
}
