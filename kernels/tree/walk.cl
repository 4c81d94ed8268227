// Makes each receiver's lists, a level at a time from the top. A work-group takes one receiver, and
// goes through the sources that its parent left, LANES at a time, opening those that are too large.
// A list's order depends on the tree alone, so sums over it repeat bit for bit.
//
// Defines: LEAF, ORDER.
#include "tree/opening.cl"
#include "tree/ranges.cl"

// Of a pair that fails, the source is opened if it is this many times as large; else the receiver.
#define OPEN_RATIO 1.35f

enum { kOpen = kListKinds, kDropped };

// Deeper ranges always lie above shallower ones, so each of the 8 levels has at most LANES.
#define STACK (8 * LANES)
// Lists wait in local memory until their lengths are known. Longer ones take a second walk.
#define ROOM (LANES == 1 ? 1536 : 128)
#define ROOM_OF(kind) ((kind) == kFar ? 3 * ROOM : ROOM)
#define ROOM_BEFORE(kind) ((kind) == kFar ? 0 : (2 + (kind)) * ROOM)

typedef struct {
  Ranges ranges;
  int2 stack[STACK];  // The first child, and how many.
  int waiting[5 * ROOM];
  ulong start;
} Shared;

// The size of the acceleration at a receiver: its parent's far field, and the monopoles of the
// sources that the parent left. Where those cancel it is a small part of their sizes.
INLINE float estimate_pull(int node, Scope scope, global const Receiver* receivers,
                           global const uint4* sources, global const int* left, int left_count,
                           global const real* locals, local Shared* shared) {
  global const Receiver* own = receivers + node;
  const bool top = node >= scope.first_top;
  float4 sum = 0;
  for (int k = get_local_id(0); k < (top ? scope.top_nodes : left_count); k += LANES) {
    const Source source = load_source(sources, top ? scope.first_top + k : left[k]);
    const float3 d = convert_float3(source.centre - PLACE(*own));
    const float r2 = norm2(d) + own->radius * own->radius + source.spread * source.spread;
    const float inverse = native_rsqrt(r2 + fmax(own->least_softening2, source.least_softening2));
    if (r2 > 0) sum += (float4)(d, native_sqrt(r2)) * inverse * (source.mass * inverse * inverse);
  }
  local uint* relay = shared->ranges.relay;
  float3 pull = (float3)(sum_lanes(sum.x, relay), sum_lanes(sum.y, relay), sum_lanes(sum.z, relay));
  if (!top) {
    global const real* l = locals + (size_t)(own->parent - scope.leaves) * TERMS;
    global const Receiver* parent = receivers + own->parent;
    const real3 d = to_real3(PLACE(*own) - PLACE(*parent)) * per_scale(parent->scale);
    pull += convert_float3((real3)(l[1], l[2], l[3]) + d.x * (real3)(l[4], l[5], l[6]) +
                           d.y * (real3)(l[5], l[7], l[8]) + d.z * (real3)(l[6], l[8], l[9]));
  }
  const float floor = sum_lanes(sum.w, relay) / 32;
  // Scaled, as the square could leave the range of a float.
  const float largest = fmax(fmax(fabs(pull.x), fabs(pull.y)), fmax(fabs(pull.z), floor));
  return largest > 0 ? fmax(floor, largest * sqrt(norm2(pull / largest))) : 0;
}

// Whether a source's multipoles will do at each body of a leaf. `d` is from the leaf to the source.
INLINE bool accepts_at_bodies(Judge judge, global const Receiver* leaf, global const Point* points,
                              float3 d, Source source) {
  const float3 half_side = (float3)(leaf->half_side[0], leaf->half_side[1], leaf->half_side[2]);
  // Less what rounding can hide.
  const float3 gap = fmax(fabs(d) - half_side * (1 + 0x1p-20f), 0.0f);
  if (accepts(judge, 0, fmax(norm2(gap), FLT_MIN), source)) return true;
  if (2 * source.radius > judge.radius) return false;
  // The box of a sparse leaf can hold a whole clump that none of its bodies is near.
  float nearest2 = INFINITY;
  for (int i = leaf->first_body; i < leaf->first_body + leaf->bodies; ++i) {
    nearest2 = fmin(nearest2, norm2(convert_float3(source.centre - PLACE(points[i]))));
  }
  return accepts(judge, 0, nearest2, source);
}

INLINE int classify(Judge judge, int node, Scope scope, global const Receiver* own,
                    global const Point* points, int other, Source source) {
  const bool leaf = node < scope.leaves;
  if (source.mass == 0 || (leaf && other == node)) return kDropped;
  const bool apart = source.first_body >= own->first_body + own->bodies ||
                     own->first_body >= source.first_body + source.bodies;
  const float3 d = convert_float3(source.centre - PLACE(*own));
  if (apart && accepts(judge, judge.radius, norm2(d), source)) return kFar;
  if (other < scope.leaves) return kNear;
  if (source.radius > OPEN_RATIO * judge.radius) return kOpen;
  if (!leaf) return kNear;
  return apart && accepts_at_bodies(judge, own, points, d, source) ? kCell : kOpen;
}

// Takes up to LANES nodes off the stack, and returns this lane's, or -1.
INLINE int pop_nodes(int* depth, local Shared* shared) {
  const int lane = get_local_id(0), at = *depth - 1 - lane;
  const int2 range = at >= 0 ? shared->stack[at] : (int2)0;
  const Scan scan = join_ranges(range.x, range.y, &shared->ranges);
  const int rest = (int)scan.through - LANES;
  if (rest > 0 && rest < range.y) shared->stack[at] = (int2)(range.x + range.y - rest, rest);
  *depth -= count_lanes(at >= 0 && rest <= 0, shared->ranges.relay);
  return lane < scan.total ? number_at(lane, &shared->ranges) : -1;
}

// `used` counts the entries asked for. A receiver that finds no room gets empty lists, and the
// host, which sees the count, does the pass again in smaller parts.
LANES_KERNEL walk(PASS_PARAMETERS, global const real* locals, float tolerance, ulong capacity,
                  global ulong* used) {
  local Shared shared;
  const int lane = get_local_id(0), node = first_node + get_group_id(0);
  global const Receiver* own = receivers + node;
  if (!in_scope(own, scope)) return;
  const bool top = node >= scope.first_top;
  global const Lists* inherited = lists + (top ? node : own->parent);
  global const int* left = entries + (top ? 0 : inherited->start + inherited->lengths[kFar]);
  const int left_count = top ? 1 : inherited->lengths[kNear];

  const float pull =
      estimate_pull(node, scope, receivers, sources, left, left_count, locals, &shared);
  // Large receivers are few, so accuracy is cheap there.
  const float thrift = native_sqrt((float)LEAF / max(own->bodies, LEAF));
  const Judge judge = {tolerance * tolerance * thrift, 1 / fmax(pull, FLT_MIN), own->radius,
                       own->least_softening2, own->most_softening2};

  int3 lengths = 0, starts = 0;
  uint start = 0;
  for (int pass = 0; pass < 2; ++pass) {
    lengths = 0;
    for (int taken = 0, depth = 0; depth > 0 || taken < left_count;) {
      int other = -1, popped = 0;
      if (depth > 0) {
        other = pop_nodes(&depth, &shared);
        popped = min(shared.ranges.ends[LANES - 1], (uint)LANES);
      }
      // Lanes that the stack leaves idle take up the parent's sources.
      const int next = taken + lane - popped;
      if (other < 0 && next < left_count) other = top ? scope.root : left[next];
      taken += LANES - popped;

      int kind = kDropped;
      int2 children = 0;
      if (other >= 0) {
        const Source source = load_source(sources, other);
        kind = classify(judge, node, scope, own, points, other, source);
        children = (int2)(source.first_child, source.children);
      }
      // Four counts at once, a byte a kind.
      const Scan scan = scan_lanes(kind == kDropped ? 0 : 1 << 8 * kind, shared.ranges.relay);
      const int rank = scan.through >> 8 * kind & 255;
      sync_lanes();
      depth += scan.total >> 8 * kOpen;
      if (kind == kOpen) shared.stack[depth - rank] = children;
      if (kind < kListKinds) {
#define OF_KIND(three) (kind == kFar ? three.x : kind == kNear ? three.y : three.z)
        const int place = OF_KIND(lengths) + rank - 1;
        if (pass == 1) {
          entries[start + OF_KIND(starts) + place] = other;
        } else if (place < ROOM_OF(kind)) {
          shared.waiting[ROOM_BEFORE(kind) + place] = other;
        }
      }
      lengths += (int3)(scan.total, scan.total >> 8, scan.total >> 16) & 255;
      sync_lanes();
    }
    if (pass == 1) break;

    starts = (int3)(0, lengths.x, lengths.x + lengths.y);
    const ulong all = starts.z + lengths.z;
    if (lane == 0) shared.start = atom_add(used, all);
    sync_lanes();
    const bool fits = shared.start + all <= capacity;
    start = fits ? shared.start : 0;
    if (!fits) lengths = 0;
    if (lengths.x <= ROOM_OF(kFar) && lengths.y <= ROOM && lengths.z <= ROOM) {
      for (int k = lane; k < lengths.x + lengths.y + lengths.z; k += LANES) {
        const int kind = (k >= starts.y) + (k >= starts.z);
        entries[start + k] = shared.waiting[ROOM_BEFORE(kind) + k - OF_KIND(starts)];
      }
      sync_lanes();  // Without it, PoCL 3.1 takes every lane into that loop if lane 0 goes.
      break;
    }
  }
  if (lane == 0) {
    const Lists made = {start, {lengths.x, lengths.y, lengths.z}, pull};
    lists[node] = made;
  }
}
