// The acceleration and jerk of a block's bodies.
//
// A task is one work-group's: a tile of targets against a part of the sources. The fewer the
// targets, the more work-items share each one. The split depends on the block's size alone, and
// sums have a fixed order, so neither launches nor the order of the targets change a bit.
#ifndef HERMITE_SWEEP_CL
#define HERMITE_SWEEP_CL

#include "hermite/predict.cl"
#include "vendor.cl"

#define WIDEST_TILE (GROUP < 32 ? GROUP : 32)
#define MOST_PARTS 32
#define RUN 32  // Terms that are summed in `real`, and the bits of a mask.

#if REAL_BITS == 32
#define MASK int
#else
#define MASK long
#endif
#if WIDTH == 1
typedef MASK maskv;
#else
typedef JOIN(MASK, WIDTH) maskv;
#endif

typedef struct {
  int tile, parts;
} Split;

INLINE Split split_for(const System* s, int count) {
  int tile = 1;
  while (tile < min(count, WIDEST_TILE)) tile *= 2;
  const int least_part = GROUP == 1 ? 2048 : 16 * (GROUP / tile);
  const int parts = min(s->is.tasks / ((count + tile - 1) / tile), s->is.sources / least_part);
  return (Split){tile, clamp(parts, 1, MOST_PARTS)};
}

INLINE Sum no_sum(void) { return (Sum){(double3)0, (double3)0, 0, FAR * FAR, 0, NOBODY}; }

INLINE Sum merged(Sum a, Sum b) {
  return (Sum){a.a + b.a,
               a.jerk + b.jerk,
               a.tide + b.tide,
               b.nearest2 < a.nearest2 ? b.nearest2 : a.nearest2,
               b.strength > a.strength ? b.strength : a.strength,
               b.strength > a.strength ? b.neighbour : a.neighbour};
}

// Of a source at `d` from the target.
INLINE Sum exact_pull(Phase d, double gm, double own_gm, double softening2, int source) {
  const double r2 = norm2(d.x) + softening2, per_r2 = 1 / r2, cube = per_r2 * sqrt(per_r2);
  const double pull = gm * cube;
  return (Sum){pull * d.x,
               pull * plus(d.v, -3 * inner(d.x, d.v) * per_r2, d.x),
               pull,
               r2,
               (gm + own_gm) * cube,
               source};
}

INLINE Sum close_pull(const System* s, int target, Phase at, int source, double time) {
  Phase from = predicted(s, source, time);
  if (TAG(s, MODE, source) == ISOLATED) {
    // With few sources all are close, but a pair is still resolved only within its margin.
    const global Pair* pair = pair_of(s, source);
    if (norm2(from.x - at.x) < pair->limit * pair->limit) {
      const Orbit o = kepler_orbit(pair, pair_gm(s, source), since_step(s, source, time));
      from = member_of(s, source, from, to_phase(o));
    }
  }
  return exact_pull((Phase){from.x - at.x, from.v - at.v}, ROW(s, GM, source), ROW(s, GM, target),
                    s->is.softening2, source);
}

// The values of the sources from `j` on.
INLINE void load_source(const System* s, uint j, realv* value) {
#if WIDTH == 1
#pragma unroll
  for (int k = 0; k < SOURCE_VALUES; k += 4) {
    const real4 four = *(global const real4*)&SOURCE(s, k, j);
    value[k] = four.x, value[k + 1] = four.y, value[k + 2] = four.z, value[k + 3] = four.w;
  }
#else
  global const realv* first = (global const realv*)s->sources + (size_t)(j / WIDTH) * SOURCE_VALUES;
#pragma unroll
  for (int k = 0; k < SOURCE_VALUES; ++k) value[k] = first[k];
#endif
}

// Over every `stride`th vector of sources from `first` on.
INLINE Sum sweep_target(const System* s, int target, double time, int first, int stride) {
  const Phase at = predicted(s, target, time);
  const int partner = TAG(s, PARTNER, target), step = stride * WIDTH;
  const real softening2 = s->is.softening2;
  const real high[3] = {at.x.x, at.x.y, at.x.z}, speed[3] = {at.v.x, at.v.y, at.v.z};
  const real low[3] = {at.x.x - high[0], at.x.y - high[1], at.x.z - high[2]};
  Sum sum = no_sum();
  for (int start = first * WIDTH; start < s->is.sources; start += RUN * step) {
    realv a[3] = {0, 0, 0}, jerk[3] = {0, 0, 0}, tide = 0, nearest2 = (real)(FAR * FAR);
    maskv close = 0;
    const int turns = min(RUN, (s->is.sources - start + step - 1) / step);
    UNROLL_TURNS(4)
    for (int turn = 0; turn < turns; ++turn) {
      realv value[SOURCE_VALUES], d[3], dv[3];
      load_source(s, start + turn * step, value);
#pragma unroll
      for (int k = 0; k < 3; ++k) {
        d[k] = value[HIGH + k] - high[k];
        if (REAL_BITS == 32) d[k] += value[LOW + k] - low[k];
        dv[k] = value[SPEED + k] - speed[k];
      }
      realv r2 = fma(d[0], d[0], fma(d[1], d[1], fma(d[2], d[2], (realv)softening2)));
      const maskv near = r2 <= value[SOURCE_REACH2];
      close |= near ? (maskv)((MASK)(1u << turn)) : (maskv)0;
      r2 = near ? (realv)INFINITY : r2;
      nearest2 = r2 < nearest2 ? r2 : nearest2;
      const realv inverse = inverse_root(r2), per_r2 = inverse * inverse;
      const realv pull = value[SOURCE_GM] * inverse * per_r2;
      const realv closing = fma(d[0], dv[0], fma(d[1], dv[1], d[2] * dv[2])) * (-3 * per_r2);
      tide += pull;
#pragma unroll
      for (int k = 0; k < 3; ++k) {
        a[k] = fma(pull, d[k], a[k]);
        jerk[k] = fma(pull, fma(closing, d[k], dv[k]), jerk[k]);
      }
    }
    sum.a += (double3)(sum_elements(a[0]), sum_elements(a[1]), sum_elements(a[2]));
    sum.jerk += (double3)(sum_elements(jerk[0]), sum_elements(jerk[1]), sum_elements(jerk[2]));
    sum.tide += sum_elements(tide);
    real least[WIDTH];
    MASK masks[WIDTH];
    STORE_VECTOR(nearest2, least);
    STORE_VECTOR(close, masks);
#pragma unroll 1
    for (int k = 0; k < WIDTH; ++k) {
      sum.nearest2 = least[k] < sum.nearest2 ? least[k] : sum.nearest2;
      for (uint mask = masks[k]; mask != 0; mask &= mask - 1) {
        const int source = start + (31 - clz(mask & -mask)) * step + k;
        if (source == target || source == partner || source >= s->is.massive) continue;
        sum = merged(sum, close_pull(s, target, at, source, time));
      }
    }
  }
  return sum;
}

// The share of work-group `group` among `groups`. `scratch` has GROUP elements.
INLINE void sweep_block(const System* s, Block block, int group, int groups, local Sum* scratch) {
  const Split split = split_for(s, block.count);
  const int item = get_local_id(0), lanes = GROUP / split.tile, lane = item / split.tile;
  const int tasks = (block.end - block.begin + split.tile - 1) / split.tile * split.parts;
  for (int task = group; task < tasks; task += groups) {
    const int rank = block.begin + task / split.parts * split.tile + item % split.tile;
    const int part = task % split.parts;
    Sum sum = no_sum();
    if (rank < block.end) {
      sum = sweep_target(s, TAG(s, ORDER, rank), block.time, part * lanes + lane,
                         split.parts * lanes);
    }
#if GROUP > 1
    scratch[item] = sum;
    for (int gap = GROUP / 2; gap > 0; gap /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (item < gap && gap >= split.tile) {
        scratch[item] = merged(scratch[item], scratch[item + gap]);
      }
    }
    sum = scratch[item];
#endif
    if (lane == 0 && rank < block.end) s->sums[part * block.count + rank] = sum;
    sync_group();
  }
}

INLINE Sum swept_sum(const System* s, Block block, int slot) {
  const int rank = TAG(s, RANK, slot), parts = split_for(s, block.count).parts;
  Sum sum = s->sums[rank];
  for (int part = 1; part < parts; ++part) sum = merged(sum, s->sums[part * block.count + rank]);
  return sum;
}

#endif
