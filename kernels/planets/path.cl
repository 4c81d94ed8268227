// A body's motion over one step of radau.
#ifndef PLANETS_PATH_CL
#define PLANETS_PATH_CL

#include "planets/gauss_radau.cl"
#include "planets/rules.cl"

// The position is x + x_low, and the velocity likewise. At the share h of the step, the
// acceleration is a plus the sum of b[k] h^(k + 1).
typedef struct {
  double3 x, v, x_low, v_low, a, b[NODES];
} Path;

// A body while a step is being solved: where it is from its Path's x, and the d of gauss_radau.cl.
typedef struct {
  double3 offset, v, a, d[NODES];
} Trial;

typedef struct {
  double3 high, low;
} Exact;

// Knuth's two-sum.
INLINE Exact exact_sum(double3 a, double3 b) {
  const double3 sum = a + b, of_b = sum - a;
  const Exact exact = {sum, (a - (sum - of_b)) + (b - of_b)};
  return exact;
}

// to - from + rest, rounded once, however far both are from the origin.
INLINE double3 exact_gap(double3 to, double3 from, double3 rest) {
  const Exact gap = exact_sum(to, -from);
  return gap.high + (gap.low + rest);
}

// The offset from x, and the velocity, at the share h of a step. OpenCL C 1.2 needs one function
// for each address space.
#define DEFINE_ALONG(name, space)                                                   \
  INLINE Phase name(space const Path* path, double length, double h) {              \
    double3 once = 0, twice = 0;                                                    \
    PRAGMA(unroll) for (int k = NODES - 1; k >= 0; --k) {                           \
      once = h * plus(once, 1.0 / (k + 2), path->b[k]);                             \
      twice = h * plus(twice, 1.0 / ((k + 2) * (k + 3)), path->b[k]);               \
    }                                                                               \
    const double time = h * length;                                                 \
    return phase(plus(path->x_low, time, plus(path->v, time, twice + path->a / 2)), \
                 plus(path->v, time, once + path->a));                              \
  }
DEFINE_ALONG(along, OWN)
DEFINE_ALONG(along_stored, global)

#endif
