// What happens to a system's members within a step of radau.
#include "planets/system.cl"

// A body paired with itself is measured from a centre that moves in a straight line.
typedef struct {
  OWN const Path *from, *to;
  Phase centre;
  double length;
} Pair;

INLINE Phase pair_at(Pair pair, double h) {
  const Phase to = along(pair.to, pair.length, h);
  if (pair.from == pair.to) {
    return phase(plus(pair.to->x - pair.centre.x + to.x, -h * pair.length, pair.centre.v),
                 to.v - pair.centre.v);
  }
  const Phase gap = minus(to, along(pair.from, pair.length, h));
  return phase((pair.to->x - pair.from->x) + gap.x, gap.v);
}

#include "planets/approach.cl"

INLINE Pair member_pair(OWN const System* system, Rules rules, int i, int j, double length) {
  const Pair pair = {system->path + i, system->path + j,
                     escape_centre(system, rules, system->course.time), length};
  return pair;
}

// Where within the step something happens.
typedef struct {
  double share;
  Event event;
} Moment;

INLINE Moment find_escape(OWN const System* system, Rules rules, int i, double length) {
  Moment moment = {NEVER};
  if (rules.escape_distance == 0 || system->member[i].escaped || is_absorbed(system, i)) {
    return moment;
  }
  const Pair pair = member_pair(system, rules, i, i, length);
  moment.share = passage(pair, OUTWARDS, rules.escape_distance, 1);
  if (moment.share == NEVER) return moment;
  moment.event = make_event(ESCAPE, fma(moment.share, length, system->course.time),
                            system->member[i].body, -1, pair_at(pair, moment.share));
  return moment;
}

// The first event that ends the step early.
INLINE Moment find_interruption(OWN const System* system, Rules rules, double length) {
  Moment first = {NEVER};
  FOR_PAIRS(i, j) {
    const double radii = system->member[i].radius + system->member[j].radius;
    const double reach = ENSEMBLE ? fmax(radii, rules.encounter_distance) : radii;
    const Phase start = relative_phase(system, i, j);
    if (!interact(system, i, j) || !may_come_within(start, reach, length)) continue;
    const Pair pair = member_pair(system, rules, i, j, length);
    const double share = first_touch(pair, start, reach);
    if (share >= first.share) continue;
    first.share = share;
    first.event = pair_event(system,
                             reach > radii ? ENCOUNTER
                             : MERGE       ? MERGER
                                           : COLLISION,
                             fma(share, length, system->course.time), i, j, pair_at(pair, share));
  }
  if (!ENSEMBLE) return first;
  FOR_MEMBERS(i) {
    const Moment escape = find_escape(system, rules, i, length);
    if (escape.share < first.share) first = escape;
  }
  return first;
}

// Logs the encounters and escapes up to the share `end`.
INLINE void log_passages(OWN System* system, World world, double length, double end) {
  const double reach = world.rules.encounter_distance;
  FOR_PAIRS(i, j) {
    const Phase start = relative_phase(system, i, j);
    if (!interact(system, i, j) || !may_come_within(start, reach, length)) continue;
    const Pair pair = member_pair(system, world.rules, i, j, length);
    const double share = closest_approach(pair, start);
    if (share > end) continue;
    const Event event = pair_event(system, ENCOUNTER, fma(share, length, system->course.time), i, j,
                                   pair_at(pair, share));
    if (event.distance <= reach) log_event(world, event);
  }
  FOR_MEMBERS(i) {
    const Moment escape = find_escape(system, world.rules, i, length);
    if (escape.share > end) continue;
    system->member[i].escaped = 1;
    log_event(world, escape.event);
  }
}
