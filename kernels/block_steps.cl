// Leapfrog with individual steps: a body of level k takes the longest step over 2^k.
//
// Defines: LEVELS.
#include "external.cl"
#include "fault.cl"
#include "softening.cl"

// For the bodies of `least_level` and deeper, closes a step and opens one. `closing` and `opening`
// are longest steps; 0 leaves either out. The new step is the longest within
// sqrt(2 accuracy softening / |a|), as in GADGET (Springel 2005, MNRAS 364, 1105). All bodies are
// then counted by level.
kernel void kick_levels(global double* velocity, global const double4* field,
                        global const double* mass, global uchar* step_levels, int count,
                        Units units, double accuracy, int least_level, double closing,
                        long closing_step, double opening, long opening_step, global long* fault,
                        global uint* census, global const Potential* potentials,
                        int potential_count, global const double* position) {
  local uint counts[LEVELS];
  const int i = get_global_id(0), own = get_local_id(0);
  if (own < LEVELS) counts[own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < count) {
    int level = step_levels[i];
    if (level >= least_level) {
      const double3 acceleration =
          with_externals(field[i].xyz, potentials, potential_count, position, i);
      double3 v = vload3(i, velocity);
      if (closing != 0) {
        v = fma(acceleration, (double3)(closing / (2 << level)), v);
        check_finite(v, closing_step, fault);
      }
      if (opening != 0) {
        const double softening = sqrt(body_softening2(mass, i, count, units)) / units.per_length;
        const double longest2 = 2 * accuracy * softening / sqrt(dot(acceleration, acceleration));
        double step = opening / (1 << least_level);
        for (level = least_level; level < LEVELS - 1 && step * step > longest2; ++level) step /= 2;
        step_levels[i] = level;
        v = fma(acceleration, (double3)(step / 2), v);
        check_finite(v, opening_step, fault);
      }
      vstore3(v, i, velocity);
    }
    atomic_inc(counts + min(level, LEVELS - 1));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own < LEVELS && counts[own] > 0) atomic_add(census + own, counts[own]);
}

kernel void drift(global double* position, global const double* velocity, int count, double length,
                  long step, global long* fault) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const double3 x = fma(vload3(i, velocity), (double3)length, vload3(i, position));
  check_finite(x, step, fault);
  vstore3(x, i, position);
}
