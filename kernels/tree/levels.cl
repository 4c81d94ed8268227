// Numbers the nodes that order.cl marked: level by level from the leaves up, and the root last.
// Work-item (t, k) serves level k in tile t of the bodies, whose marks it reads eight at a time.
//
// Defines: MARK_TILE (bodies).
#include "real.cl"

#define WORDS (MARK_TILE / 8)

INLINE ulong level_marks(ulong marks, int level) { return marks >> level & 0x0101010101010101UL; }

// Writes ranks[level][tile], to be scanned.
kernel void count_nodes(global const ulong* marks, int tiles, global uint* ranks) {
  const int tile = get_global_id(0), level = get_global_id(1);
  if (tile >= tiles) return;
  uint nodes = 0;
  for (int w = 0; w < WORDS; ++w) nodes += popcount(level_marks(marks[tile * WORDS + w], level));
  ranks[level * tiles + tile] = nodes;
}

// Writes each node's first body and first child.
kernel void outline_nodes(global const ulong* marks, int tiles, global const uint* ranks,
                          global const uint* totals, global int2* outlines) {
  const int tile = get_global_id(0), level = get_global_id(1), below = max(level - 1, 0);
  if (tile >= tiles) return;
  int first = 0;
  for (int k = 0; k < level; ++k) first += totals[k];
  if (tile == 0 && level + 1 == get_global_size(1)) {
    outlines[first + totals[level]] = (int2)(0, first);
  }
  int node = first + ranks[level * tiles + tile];
  int child = first - totals[below] + ranks[below * tiles + tile];
  for (int w = 0; w < WORDS; ++w) {
    const ulong word = marks[tile * WORDS + w], children = level_marks(word, below);
    for (ulong rest = level_marks(word, level); rest != 0; rest &= rest - 1) {
      const ulong earlier = ~rest & (rest - 1);
      outlines[node++] = (int2)(tile * MARK_TILE + w * 8 + (int)popcount(earlier) / 8,
                                child + (int)popcount(children & earlier));
    }
    child += popcount(children);
  }
}

// For each level, the first and the number of the nodes that may reach into some tiles.
kernel void pick_ranks(global const uint* ranks, int tiles, global const uint* totals,
                       int first_tile, int end_tile, global int2* ranges) {
  const int level = get_global_id(0);
  const int first = max((int)ranks[level * tiles + first_tile] - 1, 0);
  const int end = end_tile < tiles ? ranks[level * tiles + end_tile] : totals[level];
  ranges[level] = (int2)(first, end - first);
}
