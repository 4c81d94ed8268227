// The far field. A work-group takes one receiver, and its lanes share out the sources.
#define POTENTIAL 1
#include "sums.cl"
#include "tree/expansion.cl"

typedef struct {
  real by_lane[LANES][LANES + 1];  // Padded against bank conflicts.
  real locals[TERMS];
} Shared;

// The WIDTH sources of a list from `first` on, which is `head`; past its end they have no mass.
INLINE void load_cells(global const int* list, int head, int first, int length,
                       global const Receiver* own, global const uint4* sources,
                       global const real4* multipoles, Units units, Cells* cells) {
  real columns[5 + MOMENTS][WIDTH];
  for (int k = 0; k < WIDTH; ++k) {
    const bool listed = WIDTH == 1 || first + k < length;
    const int node = k > 0 && listed ? list[first + k] : head;
    const Source source = load_source(sources, node);
    const real3 d = to_real3(PLACE(*own) - source.centre);
    real moments[MOMENTS];
    load_moments(multipoles, node, moments);
    UNROLLED(m, MOMENTS) columns[5 + m][k] = listed ? moments[m] : 0;
    columns[0][k] = d.x;
    columns[1][k] = d.y;
    columns[2][k] = d.z;
    columns[3][k] = source.radius;
    columns[4][k] = cell_softening2(own, source, units);
  }
  cells->x = LOAD_VECTOR(columns[0]);
  cells->y = LOAD_VECTOR(columns[1]);
  cells->z = LOAD_VECTOR(columns[2]);
  cells->radius = LOAD_VECTOR(columns[3]);
  cells->softening2 = LOAD_VECTOR(columns[4]);
  UNROLLED(m, MOMENTS) cells->moments[m] = LOAD_VECTOR(columns[5 + m]);
}

// Leaves the expansion of a receiver's far list in shared->locals.
INLINE void expand_far_list(global const int* list, int length, global const Receiver* own,
                            global const uint4* sources, global const real4* multipoles,
                            Units units, local Shared* shared) {
  const int lane = get_local_id(0);
  realv locals[TERMS];
  UNROLLED(k, TERMS) locals[k] = 0;
  int head = lane * WIDTH < length ? list[lane * WIDTH] : 0;
  for (int first = lane * WIDTH; first < length; first += LANES * WIDTH) {
    // Read a turn early, as few warps fit beside each other to hide the wait.
    const int next = list[min(first + LANES * WIDTH, length - 1)];
    Cells cells;
    load_cells(list, head, first, length, own, sources, multipoles, units, &cells);
    head = next;
    add_cells(&cells, own->scale, own->radius, ORDER, locals);
  }
  // LANES terms at a time, each summed by one lane.
  UNROLLED(part, (TERMS + LANES - 1) / LANES) {
    UNROLLED(k, LANES) {
      const int term = part * LANES + k;
      if (term < TERMS) shared->by_lane[k][lane] = sum_elements(locals[term % TERMS]);
    }
    sync_lanes();
    if (part * LANES + lane < TERMS) {
      real sums[2] = {0, 0};
      UNROLLED(k, LANES) sums[k % 2] += shared->by_lane[lane][k];
      shared->locals[part * LANES + lane] = sums[0] + sums[1];
    }
    sync_lanes();
  }
}

// WIDTH bodies of a leaf, from `origin`; past its end, its last body again.
INLINE void load_offsets(global const Point* bodies, int first, int count, double3 origin, realv* x,
                         realv* y, realv* z) {
  real columns[3][WIDTH];
  for (int k = 0; k < WIDTH; ++k) {
    const real3 d = to_real3(PLACE(bodies[min(first + k, count - 1)]) - origin);
    columns[0][k] = d.x;
    columns[1][k] = d.y;
    columns[2][k] = d.z;
  }
  *x = LOAD_VECTOR(columns[0]);
  *y = LOAD_VECTOR(columns[1]);
  *z = LOAD_VECTOR(columns[2]);
}

// For a node above the leaves, stores the local expansion. For a leaf, writes the whole far field
// of sorted body i to pulls[i - scope.begin].
LANES_KERNEL far(PASS_PARAMETERS, global const real4* multipoles, global real* locals,
                 global real4* pulls) {
  local Shared shared;
  const int lane = get_local_id(0), node = first_node + get_group_id(0);
  global const Receiver* own = receivers + node;
  if (!in_scope(own, scope)) return;
  global const Lists* listed = lists + node;
  expand_far_list(entries + listed->start, listed->lengths[kFar], own, sources, multipoles, units,
                  &shared);
  if (node >= scope.leaves) {
    for (int k = lane; k < TERMS; k += LANES) {
      locals[(size_t)(node - scope.leaves) * TERMS + k] = shared.locals[k];
    }
    return;
  }

  global const Point* bodies = points + own->first_body;
  global const int* cell_list =
      entries + listed->start + listed->lengths[kFar] + listed->lengths[kNear];
  for (int first = lane * WIDTH; first < own->bodies; first += LANES * WIDTH) {
    realv x, y, z, sum[TERMS], more[TERMS];
    real terms[TERMS];
    UNROLLED(k, TERMS) terms[k] = shared.locals[k];
    load_offsets(bodies, first, own->bodies, PLACE(*own), &x, &y, &z);
    shift_locals(terms, own->scale, x, y, z, 1, sum);
    if (node < scope.first_top) {
      global const Receiver* parent = receivers + own->parent;
      UNROLLED(k, TERMS) terms[k] = locals[(size_t)(own->parent - scope.leaves) * TERMS + k];
      load_offsets(bodies, first, own->bodies, PLACE(*parent), &x, &y, &z);
      shift_locals(terms, parent->scale, x, y, z, 1, more);
      UNROLLED(k, 4) sum[k] += more[k];
    }
    for (int c = 0; c < listed->lengths[kCell]; ++c) {
      const Source source = load_source(sources, cell_list[c]);
      Cells cell;
      load_offsets(bodies, first, own->bodies, source.centre, &cell.x, &cell.y, &cell.z);
      cell.radius = source.radius;
      cell.softening2 = cell_softening2(own, source, units);
      load_moments(multipoles, cell_list[c], terms);
      UNROLLED(m, MOMENTS) cell.moments[m] = terms[m];
      add_cells(&cell, 0, 0, 1, sum);
    }
    real4 each[WIDTH];
    unpack_sums((Sums){sum[1], sum[2], sum[3], sum[0]}, each);
    for (int k = 0; k < min(WIDTH, own->bodies - first); ++k) {
      const int i = own->first_body + first + k;
      if (i >= scope.begin && i < scope.end) pulls[i - scope.begin] = each[k];
    }
  }
}
