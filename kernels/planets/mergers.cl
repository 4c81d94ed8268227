// Bodies that touch become one, with their mass, momentum and volume.
#include "planets/resolution.cl"
#include "planets/system.cl"

// Those that are this close to touching, relative to their radii, touch at the same instant.
#define SAME_INSTANT 1e-9

INLINE void absorb(OWN System* system, int into, int gone, Rules rules) {
  OWN Member *kept = system->member + into, *lost = system->member + gone;
  OWN Path* path = system->path + into;
  const Phase gap = relative_phase(system, into, gone);
  kept->mass += lost->mass;
  kept->gm = rules.gravity * kept->mass;
  const double share = lost->mass / kept->mass;
  const Exact x = exact_sum(path->x, plus(path->x_low, share, gap.x));
  const Exact v = exact_sum(path->v, plus(path->v_low, share, gap.v));
  const Path merged = {x.high, v.high, x.low, v.low};
  *path = merged;
  const double volume =
      kept->radius * kept->radius * kept->radius + lost->radius * lost->radius * lost->radius;
  double radius = rough_cube_root(volume);
  for (int turn = 0; turn < 2 && volume > 0; ++turn) {
    radius += (volume / (radius * radius) - radius) / 3;
  }
  kept->radius = radius;
  lost->mass = lost->gm = lost->radius = 0;
  lost->absorbed = 1;
}

// Groups are found before any member moves, so that a chain of touching bodies becomes one whatever
// their order is; and found again, as the new bodies are larger. `touch` is the pair that ended the
// step. A group goes to its heaviest member.
INLINE void merge_touching(OWN System* system, World world, Event touch) {
  const double2 before = energies(system, world);
  for (bool any = true; any;) {
    any = false;
    short group[CAPACITY];
    for (int i = 0; i < COUNT; ++i) group[i] = i;
    FOR_PAIRS(i, j) {
      OWN const Member *a = system->member + i, *b = system->member + j;
      const double reach = (a->radius + b->radius) * (1 + SAME_INSTANT);
      const bool named = min(a->body, b->body) == min(touch.body, touch.other) &&
                         max(a->body, b->body) == max(touch.body, touch.other);
      if (!interact(system, i, j)) continue;
      if (!named && !(norm2(relative_phase(system, i, j).x) < reach * reach)) continue;
      const short low = min(group[i], group[j]), high = max(group[i], group[j]);
      const bool central = RELATIVITY && low == 0;  // It must stay the first member.
      const short head =
          !central && system->member[high].mass > system->member[low].mass ? high : low;
      for (int k = 0; k < COUNT; ++k) {
        if (group[k] == low || group[k] == high) group[k] = head;
      }
    }
    for (int i = 0; i < COUNT && !ENSEMBLE; ++i) {
      if (group[i] == i) continue;
      log_event(world,
                make_event(MERGER, touch.time, system->member[i].body,
                           system->member[group[i]].body, relative_phase(system, group[i], i)));
    }
    for (int i = 0; i < COUNT; ++i) {
      if (group[i] == i) continue;
      absorb(system, group[i], i, world.rules);
      ++system->course.mergers;
      any = true;
    }
  }
  const double2 lost = before - energies(system, world);
  system->course.merger_energy += lost.x + lost.y;
  system->last_length = 0;
}
