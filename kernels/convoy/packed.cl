// Many systems in `mixed`, a work-group each, for many force evaluations a launch.
//
// A team of 32 lanes keeps a tile in registers, and meets the tiles of the half ring ahead of it.
// Their sums go from lane to lane as in sweep_lanes.cl, and then to their own team, so most pairs
// are computed once. A part that has a close pair is summed again by itself.
#include "convoy/parts.cl"

// One part of a body's sum, with all pairs in float32.
typedef struct {
  float3 sum;
  int nearest2;  // The least r^2. As integers they order alike, and some GPUs take three at once.
} Quick;

INLINE float3 from_later_lanes(float3 sum, int distance, local float* relay) {
  const float x = from_later_lane(sum.x, distance, relay);
  const float y = from_later_lane(sum.y, distance, relay);
  return (float3)(x, y, from_later_lane(sum.z, distance, relay));
}

INLINE void note_nearest(Quick* quick, float r2, float other) {
  quick->nearest2 = min(min(as_int(r2), as_int(other)), quick->nearest2);
}

// Sums the pulls of a tile, which may be the team's `own`, on this lane's targets. If `mutual`, it
// also sums the team's pulls on this lane's bodies of that tile, with the wrong sign.
INLINE void meet(const float4* targets, local const float4* sources, float softening2, bool own,
                 bool mutual, local float* relay, Quick* on_target, Quick* on_source) {
  const Quick none = {(float3)0, as_int(MAXFLOAT)};
  FOR_SLOTS(s) on_target[s] = on_source[s] = none;
#pragma unroll 1
  for (int first_turn = 0; first_turn < LANES; first_turn += RUN) {
    float3 target_run[SLOTS], source_run[SLOTS];
    FOR_SLOTS(s) target_run[s] = source_run[s] = 0;
    UNROLL_TURNS(2)
    for (int turn = first_turn; turn < first_turn + RUN; ++turn) {
      float r2[SLOTS][SLOTS];
      FOR_SLOTS(s) {
        const float4 source = sources[s * LANES + ((uint)get_local_id(0) + turn) % LANES];
        FOR_SLOTS(t) {
          const float3 d = source.xyz - targets[t].xyz;
          const bool itself = !mutual && s == t && own && turn == 0;
          r2[s][t] = itself ? MAXFLOAT : length2(d.x, d.y, d.z, softening2);
          const float cube = inverse_cube(r2[s][t]);
          target_run[t] = fma((float3)(source.w * cube), d, target_run[t]);
          if (mutual) source_run[s] = fma((float3)(targets[t].w * cube), d, source_run[s]);
          if (s % 2 == 1) note_nearest(&on_target[t], r2[s - 1][t], r2[s][t]);
          if (t % 2 == 1 && mutual) note_nearest(&on_source[s], r2[s][t - 1], r2[s][t]);
        }
        if (mutual) {
          source_run[s] = from_later_lanes(source_run[s], 1, relay);
          on_source[s].nearest2 = as_int(from_next_lane(as_float(on_source[s].nearest2), relay));
        }
      }
    }
    FOR_SLOTS(s) {
      on_target[s].sum += target_run[s];
      if (mutual) on_source[s].sum = from_later_lanes(on_source[s].sum, RUN, relay) + source_run[s];
    }
  }
}

// Gives this lane what the team of `first_body` has summed for its targets.
INLINE void take_over(const Quick* on_source, int first_body, local float4* handed, Quick* taken) {
  const int item = get_local_id(0);
  FOR_SLOTS(s) {
    const Quick given = on_source[s];
    barrier(CLK_LOCAL_MEM_FENCE);
    handed[item] = (float4)(given.sum, as_float(given.nearest2));
    barrier(CLK_LOCAL_MEM_FENCE);
    const float4 sum = handed[first_body / SLOTS + item % LANES];
    taken[s] = (Quick){-sum.xyz, as_int(sum.w)};
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// For body i and those in the later slots of its lane: the sum of the parts that have no close
// pair, and a bit for each of the others.
INLINE void sum_quickly(System system, int i, local float4* handed, double3* sums, uint* crowded) {
  local float* relay = (local float*)handed + get_local_id(0) / LANES * LANES;
  float4 targets[SLOTS];
  Quick quick[SLOTS], on_source[SLOTS];
  FOR_SLOTS(t) {
    targets[t] = system.rounded[i + t * LANES];
    sums[t] = 0;
    crowded[t] = 0;
  }
  for (int part = 0; part < system.tiles; ++part) {
    const int first = first_source(system, i, part);
    local const float4* sources = system.rounded + first;
    if (turns_backwards(part)) {
      take_over(on_source, first, handed, quick);
    } else if (part > 0 && part + 1 < system.tiles) {
      meet(targets, sources, system.rounded_softening2, false, true, relay, quick, on_source);
    } else {
      meet(targets, sources, system.rounded_softening2, part == 0, false, relay, quick, on_source);
    }
    FOR_SLOTS(t) {
      const bool apart = as_float(quick[t].nearest2) > close2_of(system, targets[t]);
      sums[t] += convert_double3(apart ? quick[t].sum : 0);
      crowded[t] |= !apart << part;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Of those parts of body i's sum that have a bit in `parts`.
INLINE double3 sum_carefully(System system, int i, uint parts, float close2) {
  double3 sum = 0;
  for (bool crowded; parts != 0; parts &= parts - 1) {
    sum += sum_part(system, i, close2, lowest_bit(parts), &crowded).xyz;
  }
  return sum;
}

// Completes the sums of body i and of those in the later slots of its lane. Each lane goes straight
// to its next slot that needs it, so that all lanes' close pairs are done at once.
INLINE void complete_sums(System system, int i, int count, const uint* crowded, double3* sums) {
  uint left = 0;
  FOR_SLOTS(t) left |= (i + t * LANES < count && (crowded[t] || !has_good_pull(sums[t]))) << t;
  for (; left != 0; left &= left - 1) {
    const int slot = lowest_bit(left), body = i + slot * LANES;
    uint parts = 0;
    double3 sum = 0;
    FOR_SLOTS(t) {
      parts = t == slot ? crowded[t] : parts;
      sum = t == slot ? sums[t] : sum;
    }
    sum += sum_carefully(system, body, parts, close2_of(system, system.rounded[body]));
    if (!has_good_pull(sum)) sum = sum_carefully(system, body, (1u << system.tiles) - 1, INFINITY);
    FOR_SLOTS(t) sums[t] = t == slot ? sum : sums[t];
  }
}

// Takes the system in row r through the evaluations from `begin` up to `end`, or up to its last.
// The work-group has a team for each tile of the berth. There is a place in `rounded` for each body
// of the berth, and in `handed` for each work-item.
kernel void step_packed(global char* berths, int room, int begin, int end, local float4* rounded,
                        local float4* handed) {
  const Berth berth = berth_of(berths, room, get_group_id(1));
  global const Voyage* voyage = &berth.head->voyage;
  const int item = get_local_id(0), i = item / LANES * TILE + item % LANES, count = voyage->count;
  for (int evaluation = begin; evaluation < min(end, voyage->evaluations); ++evaluation) {
    const System system = load_system(berth, evaluation, SLOTS, rounded);
    double3 sums[SLOTS];
    uint crowded[SLOTS];
    // A team past the last tile only keeps the others company at their barriers.
    sum_quickly(system, i < system.tiles * TILE ? i : item % LANES, handed, sums, crowded);
    complete_sums(system, i, count, crowded, sums);
    const Ending ending = ending_of(berth, evaluation);
    FOR_SLOTS(t) {
      const double4 field = to_field((double4)(sums[t], 0), voyage->units);
      if (i + t * LANES < count) close_stage(berth, ending, i + t * LANES, field);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
