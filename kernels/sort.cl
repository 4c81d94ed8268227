// A stable radix sort of 64-bit keys with 32-bit values, a byte a pass. A pass counts the digits of
// each tile, scans those counts, and moves each tile's keys to their places.
//
// Defines: GROUP (1 or 256), ITEMS (keys a work-item).
#include "scan.cl"

#define DIGITS 256
#define TILE (GROUP * ITEMS)
#define DIGIT(key) ((uint)((key) >> shift) % DIGITS)

// Writes table[digit][tile].
GROUP_KERNEL count_digits(global const ulong* keys, uint count, int shift, global uint* table) {
  local uint counts[DIGITS];
  for (int d = get_local_id(0); d < DIGITS; d += GROUP) counts[d] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint first = get_group_id(0) * TILE + get_local_id(0);
  PRAGMA(unroll 8)
  for (int k = 0; k < ITEMS; ++k) {
    if (first + k * GROUP >= count) continue;
    const uint digit = DIGIT(keys[first + k * GROUP]);
    GROUP == 1 ? counts[digit]++ : atomic_inc(counts + digit);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int d = get_local_id(0); d < DIGITS; d += GROUP) {
    table[d * get_num_groups(0) + get_group_id(0)] = counts[d];
  }
}

// `table` and `totals` are as scan_rows left them.
#define MOVE_PARAMETERS                                                              \
  global const ulong *keys, global const uint *values, uint count, int shift,        \
      global const uint *table, global const uint *totals, global ulong *moved_keys, \
      global uint *moved_values

#if GROUP == 1

GROUP_KERNEL move_keys(MOVE_PARAMETERS) {
  uint places[DIGITS];
  for (uint d = 0, start = 0; d < DIGITS; start += totals[d++]) {
    places[d] = start + table[d * get_num_groups(0) + get_group_id(0)];
  }
  const uint first = get_group_id(0) * TILE;
  for (uint i = first; i < min(count, first + TILE); ++i) {
    const uint place = places[DIGIT(keys[i])]++;
    moved_keys[place] = keys[i];
    moved_values[place] = values[i];
  }
}

#else

#define TEAMS (GROUP / 32)
#define FOR_ITEMS(k) PRAGMA(unroll) for (int k = 0; k < ITEMS; ++k)

// Each team of 32 work-items ranks a run of the tile, 32 keys a round: those with the same digit
// find each other through a mask. The tile is then sorted in local memory, so that neighbours write
// side by side.
GROUP_KERNEL move_keys(MOVE_PARAMETERS) {
  local uint peers[TEAMS][DIGITS];
  local ushort seen[TEAMS][DIGITS];
  local ulong staged[TILE];
  local uint offsets[DIGITS];
  const uint own = get_local_id(0), team = own / 32, lane = own % 32;
  const uint first = get_group_id(0) * TILE, first_own = first + team * 32 * ITEMS + lane;

  ulong key[ITEMS];
  uint value[ITEMS], place[ITEMS];
  FOR_ITEMS(k) {
    const uint i = first_own + 32 * k;
    key[k] = i < count ? keys[i] : ULONG_MAX;
    value[k] = i < count ? values[i] : 0;
  }
  const uint earlier_tiles = table[own * get_num_groups(0) + get_group_id(0)];
  const ulong in_all = totals[own];
  for (int t = 0; t < TEAMS; ++t) peers[t][own] = seen[t][own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  FOR_ITEMS(k) {
    const uint digit = DIGIT(key[k]);
    atomic_or(&peers[team][digit], 1u << lane);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint same = peers[team][digit];
    place[k] = seen[team][digit] + popcount(same & ((1u << lane) - 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (same >> lane == 1) {
      peers[team][digit] = 0;
      seen[team][digit] = place[k] + 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // Here work-item d looks after digit d.
  uint in_tile = 0;
  for (int t = 0; t < TEAMS; ++t) in_tile += seen[t][own];
  ulong unused;
  const ulong lower = scan_group(in_all << 32 | in_tile, staged, &unused);
  offsets[own] = (uint)(lower >> 32) + earlier_tiles - (uint)lower;
  for (uint t = 0, start = lower; t < TEAMS; ++t) {
    const uint in_team = seen[t][own];
    seen[t][own] = start;
    start += in_team;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  FOR_ITEMS(k) {
    place[k] += seen[team][DIGIT(key[k])];
    staged[place[k]] = key[k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint to[ITEMS];
  FOR_ITEMS(k) {
    const uint j = k * GROUP + own;
    to[k] = offsets[DIGIT(staged[j])] + j;
    if (first + j < count) moved_keys[to[k]] = staged[j];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_ITEMS(k) staged[place[k]] = value[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_ITEMS(k) {
    const uint j = k * GROUP + own;
    if (first + j < count) moved_values[to[k]] = staged[j];
  }
}

#endif
