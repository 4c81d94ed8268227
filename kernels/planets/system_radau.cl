// A system's steps with radau. Each is a fixed share of the shortest time in which any pair passes
// or falls, which no rounding error can shrink and no vanishing acceleration can stall.
//
// Defines: TABLE (1 if there are test particles).
#include "planets/megno.cl"
#include "planets/mergers.cl"
#include "planets/system_events.cl"
#include "planets/table.cl"

typedef System Movers;
#define MOVER_COUNT(movers) (COPIES * (BODIES ? BODIES : movers->course.count))
#define IS_MOVING(movers, i) (!is_absorbed(movers, i))

INLINE void accelerate(OWN const System* system, OWN Trial* all_trials, World world, double time) {
  const Rules rules = world.rules;
  FOR_COPIES(first) {
    OWN const Path* path = system->path + first;
    OWN Trial* trial = all_trials + first;
    FOR_MEMBERS(i) {
      trial[i].a =
          EXTERNALS && !is_absorbed(system, i)
              ? external_field(world.potentials, rules.potential_count, path[i].x + trial[i].offset)
                    .xyz
              : 0;
    }
    // The largest pulls, those of the first member, are added last.
    UNROLL for (int i = COUNT - 2; i >= 0; --i) {
      const double gm = system->member[i].gm;
      const double3 x = path[i].x, offset = trial[i].offset;
      double3 a = trial[i].a;
      UNROLL for (int j = i + 1; j < COUNT; ++j) {
        if (!interact(system, i, j)) continue;
        const double3 gap = exact_gap(path[j].x, x, trial[j].offset - offset);
        const double cube = inverse_cube_of(norm2(gap) + rules.softening2);
        const double other_gm = system->member[j].gm;
        if (RELATIVITY && i == 0) {
          const double3 pull =
              relativistic_pull(phase(gap, trial[j].v - trial[0].v), gm, other_gm, rules);
          a = plus(a, -other_gm, pull);
          trial[j].a = plus(trial[j].a, gm, pull);
        }
        a = plus(a, other_gm * cube, gap);
        trial[j].a = plus(trial[j].a, -gm * cube, gap);
      }
      trial[i].a = a;
    }
  }
}

#include "planets/radau.cl"

// The next step, or 0 once it has shrunk to nothing.
INLINE double choose_step(OWN System* system, World world) {
  const Rules rules = world.rules;
  double fastest = 0;
  int2 cause = (int2)(system->member[0].body, -1);
  FOR_MEMBERS(i) {
    if (!EXTERNALS || is_absorbed(system, i)) continue;
    const double rate2 = external_rate2(world.potentials, rules.potential_count, system->path[i].x,
                                        system->path[i].v);
    if (rate2 <= fastest) continue;
    fastest = rate2;
    cause.x = system->member[i].body;
  }
  FOR_PAIRS(i, j) {
    if (!interact(system, i, j)) continue;
    const double rate2 = pair_rate2(relative_phase(system, i, j),
                                    system->member[i].gm + system->member[j].gm, rules);
    if (rate2 <= fastest || isnan(fastest)) continue;
    fastest = rate2;
    cause = (int2)(system->member[j].body, system->member[i].body);
  }
  const double step = rules.eta / sqrt(fastest);
  if (step > 1e-20 * (rules.end - rules.start)) return fmin(step, rules.longest_step);
  system->course.stop = make_event(STALL, system->course.time, cause.x, cause.y, phase(0, 0));
  return 0;
}

// The next row, with the members' Paths as they are.
INLINE global Row* add_row(OWN System* system, Rules rules, global char* table, int kind,
                           double time, double length) {
  global Row* row = table_row(table, COUNT, system->course.rows++);
  row->kind = kind;
  row->count = COUNT;
  row->time = time;
  row->length = length;
  row->origin = phase(0, 0);
  row->centre = escape_centre(system, rules, time);
  FOR_MEMBERS(i) {
    global Source* source = sources(row) + i;
    if (kind == RADAU_ROW) source->path = system->path[i];
    source->gm = system->member[i].gm;
    source->radius = system->member[i].radius;
    source->body = system->member[i].body;
  }
  return row;
}

// Takes a step towards `until`. One that would pass it is cut short there if `land`, and else not
// taken. Events are sought in the whole step, so that they do not depend on `until`.
INLINE void radau_step(OWN System* system, OWN Trial* trial, World world, global char* table,
                       double until, bool land) {
  OWN Course* course = &system->course;
  const double left = (until - course->time) - course->time_low;
  if (left <= 0) {
    course->status = ARRIVED;
    return;
  }
  const double whole =
      fmin(choose_step(system, world), (world.rules.end - course->time) - course->time_low);
  if (whole == 0 || (whole > left && !land)) {
    course->status = whole == 0 ? STOPPED : ARRIVED;
    return;
  }

  double length = EVENTS ? whole : fmin(whole, left);
  double origin = 1, ratio = length / system->last_length;
  Moment interruption = {NEVER};
  while (true) {
    course->interactions +=
        COPIES * COUNT * COUNT * solve_step(system, trial, world, length, origin, ratio);
    if (!EVENTS || origin == 0) break;
    interruption = find_interruption(system, world.rules, whole);
    if (interruption.share * whole > fmin(whole, left)) interruption.share = NEVER;
    length = fmin(fmin(1.0, interruption.share) * whole, left);
    origin = 0;
    ratio = length / whole;
    if (!ENSEMBLE) log_passages(system, world, whole, ratio);
    if (length == whole) break;
  }
  if (TABLE) add_row(system, world.rules, table, RADAU_ROW, course->time, length);

  finish_step(system, trial, length);
  const Exact time = exact_sum(course->time, course->time_low + length);
  course->time = length == left ? until : time.high.x;
  course->time_low = length == left ? 0 : time.low.x;
  system->last_length = length;
  ++course->steps;
  if (MEGNO) sample_megno(system, world.rules, course->time);

  if (interruption.share == NEVER) return;
  if (MERGE && interruption.event.kind == MERGER) {
    merge_touching(system, world, interruption.event);
  } else {
    course->stop = interruption.event;
    course->status = STOPPED;
  }
}
