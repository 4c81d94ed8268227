// Bodies into the integrator, and frames out of it.
#ifndef HERMITE_FRAME_CL
#define HERMITE_FRAME_CL

#include "hermite/correct.cl"

// Rows and tags start as zeros, but for ORIGIN, which is NOBODY for padding.
GROUP_KERNEL load(SYSTEM_PARAMETERS, global const double* position, global const double* velocity,
                  global const double* mass) {
  const System system = SYSTEM, *s = &system;
  for (int slot = get_global_id(0); slot < setup.slots; slot += get_global_size(0)) {
    const int body = TAG(s, ORIGIN, slot);
    TAG(s, PARTNER, slot) = TAG(s, WISH, slot) = NOBODY;
    set3(s, X, slot, body == NOBODY ? (double3)FAR : vload3(body, position) / setup.length);
    if (body == NOBODY) continue;
    set3(s, V, slot, vload3(body, velocity) / setup.speed);
    ROW(s, GM, slot) = mass[body] * setup.gravity;
    ROW(s, REACH, slot) = setup.reach;
    const int rank = slot < setup.massive ? slot : slot - setup.sources + setup.massive;
    TAG(s, ORDER, rank) = slot;
    TAG(s, RANK, slot) = rank;
  }
}

// After a sweep of all bodies at a frame's time: each takes a shortened step, which is not kept.
GROUP_KERNEL show(SYSTEM_PARAMETERS, Block block, global double* position,
                  global double* velocity) {
  const System system = SYSTEM, *s = &system;
  for (int rank = get_global_id(0); rank < block.count; rank += get_global_size(0)) {
    const int slot = TAG(s, ORDER, rank), partner = TAG(s, PARTNER, slot);
    if (follows(s, slot)) continue;
    Step step = take_step(s, block, slot);
    if (TAG(s, MODE, slot) == ISOLATED) {
      step.orbit = kepler_orbit(pairs + slot, pair_gm(s, slot), since_step(s, slot, block.time));
    }
    for (int k = 0; k < (partner == NOBODY ? 1 : 2); ++k) {
      const int member = k ? partner : slot;
      const Phase at =
          partner == NOBODY ? step.centre : member_of(s, member, step.centre, to_phase(step.orbit));
      vstore3(at.x * setup.length, TAG(s, ORIGIN, member), position);
      vstore3(at.v * setup.speed, TAG(s, ORIGIN, member), velocity);
    }
  }
}

// Lays a frame's sources out in `members`, as three rows of coordinates.
GROUP_KERNEL gather(SYSTEM_PARAMETERS, global const double* position) {
  const System system = SYSTEM, *s = &system;
  global double* places = (global double*)members;
  for (int slot = get_global_id(0); slot < setup.sources; slot += get_global_size(0)) {
    const size_t body = TAG(s, ORIGIN, slot);
    for (int k = 0; k < 3; ++k) {
      places[k * setup.sources + slot] =
          slot < setup.massive ? position[3 * body + k] / setup.length : FAR;
    }
  }
}

// The bodies' own field in a frame, in float64, for the slots from `begin` to `end`.
GROUP_KERNEL measure(SYSTEM_PARAMETERS, int begin, int end, global const double* position,
                     global double4* field) {
  const System system = SYSTEM, *s = &system;
  global const double* places = (global const double*)members;
  const doublev counting = CONVERT(double, LOAD_VECTOR(kCounting));
  for (int slot = begin + get_global_id(0); slot < end; slot += get_global_size(0)) {
    const int body = TAG(s, ORIGIN, slot);
    if (body == NOBODY) continue;
    const double3 x = vload3(body, position) / setup.length;
    doublev sum[4] = {0, 0, 0, 0};
    for (int j = 0; j < setup.sources; j += WIDTH) {
      const doublev dx = LOAD_VECTOR(places + j) - x.x;
      const doublev dy = LOAD_VECTOR(places + setup.sources + j) - x.y;
      const doublev dz = LOAD_VECTOR(places + 2 * setup.sources + j) - x.z;
      const doublev r2 = fma(dx, dx, fma(dy, dy, fma(dz, dz, (doublev)setup.softening2)));
      const doublev inverse = counting == (double)(slot - j) ? (doublev)0 : 1 / sqrt(r2);
      const doublev depth = LOAD_VECTOR(&ROW(s, GM, j)) * inverse, pull = depth * inverse * inverse;
      sum[0] += pull * dx, sum[1] += pull * dy, sum[2] += pull * dz, sum[3] -= depth;
    }
    double total[4] = {0, 0, 0, 0}, elements[WIDTH];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      STORE_VECTOR(sum[k], elements);
      for (int e = 0; e < WIDTH; ++e) total[k] += elements[e];
    }
    const double depth = setup.speed * setup.speed;
    field[body] = vload4(0, total) * (double4)((double3)(depth / setup.length), depth);
  }
}

#endif
