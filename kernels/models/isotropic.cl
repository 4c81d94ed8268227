// A sphere whose distribution depends on energy alone, from a table of physics::SphereRow.
#include "models/draw.cl"

// The row at which `column`, times `sign`, reaches `value`. That must rise through `value` between
// the first and the last row.
INLINE double4 look_up(global const double4* table, int rows, int column, double sign,
                       double value) {
  global const double* values = (global const double*)table + column;
  int low = 0, high = rows - 1;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    if (sign * values[4 * middle] <= value) {
      low = middle;
    } else {
      high = middle;
    }
  }
  const double before = sign * values[4 * low], after = sign * values[4 * high];
  return between(table + low, (value - before) / (after - before));
}

// At the depth P, the binding energy E has the density f(E) sqrt(P - E). It is drawn from f, and
// then thinned.
INLINE Drawn draw_body(Random* random, global const double4* table, int rows) {
  const double4 here = look_up(table, rows, 1, 1, uniform(random));
  double kinetic = 0;
  while (here.w > 0) {
    kinetic = here.z - look_up(table, rows, 3, -1, (uniform(random) - 1) * here.w).z;
    const double chance = uniform(random);
    if (chance * chance * here.z < kinetic) break;
  }
  Drawn body;
  body.radius = here.x;
  body.x = here.x * direction(random);
  body.v = sqrt(2 * kinetic) * direction(random);
  return body;
}
