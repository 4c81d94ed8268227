// The acceleration and jerk of a block's bodies.
//
// A task is one work-group's: a tile of targets against a part of the sources. The fewer the
// targets, the more work-items share each one. The split depends on the block's size alone, and
// sums have a fixed order, so neither launches nor the order of the targets change a bit.
#ifndef HERMITE_SWEEP_CL
#define HERMITE_SWEEP_CL

#include "hermite/run.cl"

#define WIDEST_TILE (GROUP < 32 ? GROUP : 32)
#define MOST_PARTS 32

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

// Adds a run that began at source `start`, and in float64 the sources that it left out.
INLINE Sum with_run(const System* s, Sum sum, Run run, int target, double time, int start,
                    int step) {
  sum.a += (double3)(sum_elements(run.a[0]), sum_elements(run.a[1]), sum_elements(run.a[2]));
  sum.jerk +=
      (double3)(sum_elements(run.jerk[0]), sum_elements(run.jerk[1]), sum_elements(run.jerk[2]));
  sum.tide += sum_elements(run.tide);
  real least[WIDTH];
  MASK masks[WIDTH];
  STORE_VECTOR(run.nearest2, least);
  STORE_VECTOR(run.close, masks);
#pragma unroll 1
  for (int k = 0; k < WIDTH; ++k) {
    sum.nearest2 = least[k] < sum.nearest2 ? least[k] : sum.nearest2;
    for (uint mask = masks[k]; mask != 0; mask &= mask - 1) {
      const int source = start + (31 - clz(mask & -mask)) * step + k;
      if (source == target || source == TAG(s, PARTNER, target) || source >= s->is.massive)
        continue;
      sum = merged(sum, close_pull(s, target, predicted(s, target, time), source, time));
    }
  }
  return sum;
}

// Over this work-item's share of a part of the sources; the whole work-group must call it. Where
// the tile is as wide as a run is long, the group first copies its runs to local memory, a source
// a work-item.
INLINE Sum sweep_target(const System* s, int target, double time, Split split, int part,
                        local real4* staged) {
  const int item = get_local_id(0), lanes = GROUP / split.tile, lane = item / split.tile;
  const int step = split.parts * lanes * WIDTH;
  const bool staging = GROUP > 1 && split.tile == RUN;
  const real softening2 = s->is.softening2;
  const Aim aim = aim_at(predicted(s, target, time));
  Sum sum = no_sum();
  for (int first = part * lanes * WIDTH; first < s->is.sources; first += RUN * step) {
    const int start = first + lane * WIDTH;
    const int turns = min(RUN, (s->is.sources - start + step - 1) / step);
    const int copied = first + item / lanes * step + item % lanes;
    if (staging && copied < s->is.sources) {
#pragma unroll
      for (int k = 0; k < SOURCE_FOURS; ++k) staged[item * SOURCE_FOURS + k] = fours(s, copied)[k];
    }
    sync_group();
    Run run = no_run();
    realv value[SOURCE_VALUES];
    if (staging) {
      UNROLL_TURNS(8)
      for (int turn = 0; turn < turns; ++turn) {
        UNPACK_SOURCE(staged + (turn * (GROUP / RUN) + lane) * SOURCE_FOURS, value);
        add_to_run(&run, aim, value, turn, softening2);
      }
    } else {
      UNROLL_TURNS(4)
      for (int turn = 0; turn < turns; ++turn) {
        load_source(s, start + turn * step, value);
        add_to_run(&run, aim, value, turn, softening2);
      }
    }
    sync_group();
    sum = with_run(s, sum, run, target, time, start, step);
  }
  return sum;
}

// The share of work-group `group` among `groups`. `scratch` has GROUP elements.
INLINE void sweep_block(const System* s, Block block, int group, int groups, local Sum* scratch) {
  const Split split = split_for(s, block.count);
  const int item = get_local_id(0);
  const int tasks = (block.end - block.begin + split.tile - 1) / split.tile * split.parts;
  for (int task = group; task < tasks; task += groups) {
    const int rank = block.begin + task / split.parts * split.tile + item % split.tile;
    const int part = task % split.parts;
    Sum sum = sweep_target(s, TAG(s, ORDER, min(rank, block.end - 1)), block.time, split, part,
                           (local real4*)scratch);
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
    if (item < split.tile && rank < block.end) s->sums[part * block.count + rank] = sum;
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
