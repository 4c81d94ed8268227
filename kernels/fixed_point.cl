// Sums that do not depend on their order: partial sums are rounded to integers and added
// atomically, so results repeat bit for bit however the work is cut into launches or devices.
//
// Each body has its own quantum, from the field that the whole mass would make at its reach. That
// is a guess, and nothing rests on it: a body whose sum is too large or too small for its quantum
// goes on the repair list, and repair.cl sums it again in float64.
#ifndef FIXED_POINT_CL
#define FIXED_POINT_CL

#include "pair.cl"
#include "repair_list.cl"

#define ACCELERATION_QUANTA 0x1p44f
#define POTENTIAL_QUANTA 0x1p40f
// In float64 a second integer holds this many parts of a quantum.
#define LOW_PARTS 0x1p40

typedef struct {
  global long* high;
  global long* low;
  global uchar* overflowed;
  int count;
  real limit;  // No partial sum is larger, so no total wraps around.
} Accumulators;

#define SWEEP_PARAMETERS                                                                         \
  global const double *position, global const double *mass, global long *high, global long *low, \
      global uchar *overflowed, int count, double limit, Units units

INLINE real4 quanta_per_unit(real reach) {
  const real acceleration = reach * reach * ACCELERATION_QUANTA;
  return (real4)(acceleration, acceleration, acceleration, reach * POTENTIAL_QUANTA);
}

// In blocks of 32 bodies, so that lanes write side by side and the bodies from any row on are one
// run of memory.
INLINE size_t place(int component, int i) {
  return (size_t)(i / 32) * 128 + component * 32 + i % 32;
}

INLINE void add_quanta(Accumulators to, int component, int i, real quanta) {
  const size_t at = place(component, i);
  atom_add(to.high + at, (long)rint(quanta));
#if REAL_BITS == 64
  atom_add(to.low + at, (long)rint((quanta - rint(quanta)) * LOW_PARTS));
#endif
}

// Adds a partial sum for body i.
INLINE void deposit(Accumulators to, int i, real reach, real4 sum) {
  if (i >= to.count) return;
  const real4 quanta = sum * quanta_per_unit(reach);
  if (fabs(quanta.x) + fabs(quanta.y) + fabs(quanta.z) < to.limit) {
    add_quanta(to, 0, i, quanta.x);
    add_quanta(to, 1, i, quanta.y);
    add_quanta(to, 2, i, quanta.z);
  } else {
    to.overflowed[i] = 1;
  }
  // Its terms are all positive, so a total at the limit shows an overflow by itself.
  if (POTENTIAL) add_quanta(to, 3, i, quanta.w < to.limit ? quanta.w : to.limit);
}

INLINE double withdraw(Accumulators from, int component, int i) {
  const size_t at = place(component, i);
  double quanta = from.high[at];
  from.high[at] = 0;
#if REAL_BITS == 64
  quanta += from.low[at] * (1 / LOW_PARTS);
  from.low[at] = 0;
#endif
  return quanta;
}

// Turns the sums into the field, and clears them. A sum under `least` quanta has too few bits.
// With DOMINANT, `field` comes with the pull of the dominant bodies.
kernel void finish(SWEEP_PARAMETERS, double least, global double4* field, global int* repairs,
                   int turn) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const Accumulators sums = {high, low, overflowed, count, limit};
  const real reach = load_body(position, mass, i, count, units).low.w;
  const double4 quanta = (double4)(withdraw(sums, 0, i), withdraw(sums, 1, i), withdraw(sums, 2, i),
                                   POTENTIAL ? withdraw(sums, 3, i) : 0);
  const double4 per_unit = convert_double4(quanta_per_unit(reach));
  const double4 summed = to_field(quanta / per_unit, units);
  const double4 whole = DOMINANT ? quanta + field[i] / to_field(1, units) * per_unit : quanta;
  field[i] = DOMINANT ? field[i] + summed : summed;

  const bool too_small = fabs(whole.x) + fabs(whole.y) + fabs(whole.z) < least;
  if (overflowed[i] || too_small || reach >= REPAIR_REACH) {
    REPAIR_ENTRY(repairs, atomic_inc(repairs + turn)) = i;
  } else if (POTENTIAL && (whole.w < least || quanta.w >= limit)) {
    REPAIR_ENTRY(repairs, atomic_inc(repairs + turn)) = ~i;
  }
  overflowed[i] = 0;
  if (i == 0) repairs[1 - turn] = 0;
}

#endif
