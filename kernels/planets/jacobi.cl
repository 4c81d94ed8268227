// Jacobi's coordinates, in which each member's Path is relative to the centre of mass of those
// before.
#include "planets/system.cl"

#define FOR_ORBITS(i) UNROLL for (int i = 1; i < COUNT; ++i)

INLINE void to_jacobi(OWN System* system) {
  FOR_COPIES(first) {
    OWN Path* path = system->path + first;
    Phase inside = phase(0, 0);  // The centre of mass so far, from the first member.
    FOR_ORBITS(i) {
      path[i].x = (path[i].x - path[0].x) - inside.x;
      path[i].v = (path[i].v - path[0].v) - inside.v;
      const double share = system->member[i].share;
      inside = phase(plus(inside.x, share, path[i].x), plus(inside.v, share, path[i].v));
    }
  }
}

// Sets each trial's offset and velocity from the first member, and returns the centre of mass's.
INLINE Phase from_jacobi(OWN const System* system, int first, OWN Trial* trial) {
  OWN const Path* path = system->path + first;
  Phase inside = phase(0, 0);
  trial[0].offset = trial[0].v = 0;
  FOR_ORBITS(i) {
    trial[i].offset = path[i].x + inside.x;
    trial[i].v = path[i].v + inside.v;
    const double share = system->member[i].share;
    inside = phase(plus(inside.x, share, path[i].x), plus(inside.v, share, path[i].v));
  }
  return inside;
}

// By all that the Kepler orbits leave out, after from_jacobi.
INLINE void kick(OWN System* system, int first, OWN Trial* trial, Rules rules, double length) {
  FOR_MEMBERS(i) trial[i].a = 0;
  FOR_PAIRS(i, j) {
    if (!interact(system, i, j) || (j == 1 && !RELATIVITY)) continue;
    const double gm = system->member[i].gm, other_gm = system->member[j].gm;
    const double3 gap = trial[j].offset - trial[i].offset;
    double3 pull = j == 1 ? 0 : -inverse_cube_of(norm2(gap)) * gap;
    if (RELATIVITY && i == 0) pull += relativistic_pull(phase(gap, 0), gm, other_gm, rules);
    trial[i].a = plus(trial[i].a, -other_gm, pull);
    trial[j].a = plus(trial[j].a, gm, pull);
  }
  double3 inside = trial[0].a;
  FOR_ORBITS(i) {
    OWN Path* path = system->path + first + i;
    double3 a = trial[i].a - inside;
    inside = plus(inside, system->member[i].share, a);
    if (i > 1) a = plus(a, system->member[i].inner_gm * inverse_cube_of(norm2(path->x)), path->x);
    path->v = plus(path->v, length, a);
  }
}
