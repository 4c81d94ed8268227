// One step of 15th-order Gauss-Radau collocation (Everhart 1985; Rein and Spiegel 2015, MNRAS 446,
// 1424), solved for the accelerations at the nodes and summed with compensation.
//
// The program first defines the type Movers, with an array `path`; MOVER_COUNT(movers);
// IS_MOVING(movers, i); and accelerate(movers, trial, world, time), which sets each trial's
// acceleration at a time within the step.
#include "planets/path.cl"

#define FOR_MOVERS(i) UNROLL for (int i = 0; i < MOVER_COUNT(movers); ++i)
#define FOR_NODES(m) PRAGMA(unroll) for (int m = 0; m < NODES; ++m)

INLINE double3 acceleration_change(OWN const Path* path, double h) {
  double3 sum = 0;
  FOR_NODES(k) sum = plus(path->b[NODES - 1 - k], h, sum);
  return h * sum;
}

// Solves a step, and returns how often it evaluated the forces. The first guess is the Paths' own
// step from the share `origin` on, stretched by `ratio`; 0 makes no guess.
INLINE int solve_step(OWN Movers* movers, OWN Trial* trial, World world, double length,
                      double origin, double ratio) {
  if (!(ratio < 4)) ratio = 0;
  FOR_MOVERS(i) {
    OWN const Path* path = movers->path + i;
    const double3 before = acceleration_change(path, origin);
    FOR_NODES(m) trial[i].d[m] = acceleration_change(path, fma(ratio, kNode[m], origin)) - before;
    trial[i].offset = path->x_low;
    trial[i].v = path->v;
  }
  accelerate(movers, trial, world, 0);
  double size2 = 0;
  FOR_MOVERS(i) {
    movers->path[i].a = trial[i].a;
    size2 += norm2(trial[i].a);
  }

  int sweeps = 0;
  for (double last_change2 = 0; sweeps < 12;) {
    double change2 = 0;
    PRAGMA(unroll 1) for (int n = 0; n < NODES; ++n) {
      const double time = kNode[n] * length;
      FOR_MOVERS(i) {
        OWN const Path* path = movers->path + i;
        double3 once = 0, twice = 0;
        FOR_NODES(m) {
          twice = plus(twice, kTwice[n][m], trial[i].d[m]);
          if (RELATIVITY && !MAPPING) once = plus(once, kOnce[n][m], trial[i].d[m]);
        }
        const double3 bent =
            plus(plus(path->x_low, length * length, twice), time * time / 2, path->a);
        trial[i].offset = plus(bent, time, path->v);
        if (RELATIVITY && !MAPPING) trial[i].v = plus(plus(path->v, length, once), time, path->a);
      }
      accelerate(movers, trial, world, time);
      FOR_MOVERS(i) {
        const double3 d = trial[i].a - movers->path[i].a;
        if (n == NODES - 1) change2 += norm2(d - trial[i].d[NODES - 1]);
#if IN_REGISTERS  // They cannot be indexed.
        FOR_NODES(m) trial[i].d[m] = m == n ? d : trial[i].d[m];
#else
        trial[i].d[n] = d;
#endif
      }
    }
    // What is left undone is the same in every step, and so must be far below the rounding.
    ++sweeps;
    if (!(change2 > 1e-31 * size2)) break;
    if (sweeps > 1 && change2 * (change2 / last_change2) < 1e-38 * size2) break;
    if (sweeps > 2 && change2 >= last_change2) break;
    last_change2 = change2;
  }

  FOR_MOVERS(i) FOR_NODES(k) {
    double3 sum = 0;
    FOR_NODES(m) sum = plus(sum, kPowers[k][m], trial[i].d[m]);
    movers->path[i].b[k] = sum;
  }
  return 1 + NODES * sweeps;
}

// high + length rate + rest.
INLINE Exact compensated(double3 high, double length, double3 rate, double3 rest) {
  const double3 change = length * rate;
  const Exact sum = exact_sum(high, change);
  return exact_sum(sum.high, sum.low + plus(-change, length, rate) + rest);
}

// Moves to the end of the step that was just solved.
INLINE void finish_step(OWN Movers* movers, OWN const Trial* trial, double length) {
  FOR_MOVERS(i) {
    if (!IS_MOVING(movers, i)) continue;
    OWN Path* path = movers->path + i;
    double3 once = 0, twice = 0;
#pragma unroll
    for (int part = 1; part >= 0; --part) {
      FOR_NODES(m) {
        once = plus(once, kOnceToEnd[part][m], trial[i].d[m]);
        twice = plus(twice, kTwiceToEnd[part][m], trial[i].d[m]);
      }
    }
    const double3 bent = plus(path->v_low, length, plus(twice, 0.5, path->a));
    const Exact x = compensated(path->x, length, path->v, plus(path->x_low, length, bent));
    const Exact v = compensated(path->v, length, path->a, plus(path->v_low, length, once));
    path->x = x.high;
    path->x_low = x.low;
    path->v = v.high;
    path->v_low = v.low;
  }
}
