// The map of Wisdom and Holman (1991, AJ 102, 1528) in Jacobi coordinates, as drift, kick, drift.
//
// It is a series of operations, each a drift to some offset and a kick there, so that one loop
// serves steps and correctors alike, and work-items at different stages stay together. While it is
// active, a Path's x and v are Jacobi's, and x_low and v_low hold those from before a corrector.
#include "planets/jacobi.cl"
#include "planets/resolution.cl"
#include "planets/system_radau.cl"

// The corrector of Wisdom, Holman and Touma (1996) takes out the error of first order in the
// masses, up to the 11th power of the step. It kicks at the offsets +-i/2 with weights +-b[i], for
// which the sum of 2 b[i] sinh(i z / 2) is ((z / 2) / sinh(z / 2) - 1) / z to that power.
#define CORRECTOR_KICKS 10
constant double kCorrector[CORRECTOR_KICKS / 2] = {-16087597.0 / 159667200, 604091.0 / 13305600,
                                                   -478759.0 / 35481600, 586477.0 / 239500800,
                                                   -39379.0 / 191600640};

enum {
  REAL_STAGE,  // The members are as they really are, in the job's coordinates.
  ENTERING,
  STEPPING = ENTERING + CORRECTOR_KICKS,
  SAVING,
  LEAVING,
  ENDING = LEAVING + CORRECTOR_KICKS,
};

// Two bodies alone keep to their Kepler orbit, and need no corrector.
INLINE bool is_exact(OWN const System* system) { return COUNT <= 2 && !RELATIVITY && !TABLE; }

// Whether, of so many bodies, nothing depends on what happens within a step.
INLINE bool takes_any_step(int bodies) { return bodies == 2 && !RELATIVITY && !EVENTS; }

// Two points need radau only if they meet head on.
INLINE double zone_for(OWN const System* system, int bodies) {
  return (takes_any_step(bodies) ? 1e-24 : 1) * system->map.central_zone2;
}

// The offset and the weight of a stage's kick.
INLINE double2 operation(int stage) {
  if (stage == STEPPING) return (double2)(0.5, 1);
  if (stage == SAVING || stage == ENDING) return 0;
  const int k = stage < STEPPING ? STEPPING - 1 - stage : stage - LEAVING;
  const double side = k % 2 == 0 ? 1 : -1;
  return side * (double2)((k / 2 + 1) / 2.0, (stage < STEPPING ? 1 : -1) * kCorrector[k / 2]);
}

INLINE void save_orbits(OWN System* system) {
  FOR_COPIES(first) FOR_ORBITS(i) {
    system->path[first + i].x_low = system->path[first + i].x;
    system->path[first + i].v_low = system->path[first + i].v;
  }
}

INLINE void restore_orbits(OWN System* system) {
  FOR_COPIES(first) FOR_ORBITS(i) {
    system->path[first + i].x = system->path[first + i].x_low;
    system->path[first + i].v = system->path[first + i].v_low;
  }
  system->map.offset = 0;
}

INLINE bool resolves_orbits(OWN const System* system) {
  bool resolved = true;
  FOR_ORBITS(i) {
    const Phase orbit = phase(system->path[i].x, system->path[i].v);
    if (takes_any_step(COUNT + TABLE)
            ? !(norm2(outer(orbit.x, orbit.v)) > 0)
            : dives_unresolved(orbit, system->member[i].inner_gm, system->map.step)) {
      resolved = false;
    }
  }
  return resolved;
}

INLINE bool resolves_pairs(OWN const System* system, OWN const Trial* trial, Rules rules) {
  bool resolved = true;
  FOR_PAIRS(i, j) {
    OWN const Member *a = system->member + i, *b = system->member + j;
    const double orbit2 = fmin(norm2(trial[i].offset), norm2(trial[j].offset));
    const double central_zone2 = zone_for(system, COUNT + TABLE);
    if (interact(system, i, j) &&
        is_unresolved(
            phase(trial[j].offset - trial[i].offset, trial[j].v - trial[i].v), a->gm + b->gm,
            i == 0 ? central_zone2 : fmax(a->hill_share2, b->hill_share2) * orbit2,
            i == 0 ? 0 : orbit2, EVENTS ? fmax(a->radius + b->radius, rules.encounter_distance) : 0,
            system->map.step)) {
      resolved = false;
    }
  }
  return resolved;
}

// After from_jacobi, whose result is `inside`.
INLINE void add_map_row(OWN System* system, OWN const Trial* trial, Rules rules, global char* table,
                        int kind, Phase inside, double weight) {
  const Map map = system->map;
  const double time = fma(map.offset, map.step, system->course.time);
  global Row* row = add_row(system, rules, table, kind, time, map.step);
  row->offset = map.offset;
  row->origin = minus(centre_of_mass(system, rules, time), inside);
  row->centre = inside;
  double3 indirect = 0;
  FOR_MEMBERS(i) {
    global Source* source = sources(row) + i;
    source->path.x = trial[i].offset;
    source->path.v = trial[i].v;
    const double orbit2 = norm2(trial[i].offset);
    source->zone2 = i == 0 ? zone_for(system, COUNT + 1) : system->member[i].hill_share2 * orbit2;
    source->path.a = (double3)(system->member[i].inner_gm, system->member[i].share,
                               clearance2(trial[i].v, source->zone2,
                                          source->radius + rules.encounter_distance, map.step));
    if (i == 0) continue;
    source->path.b[JACOBI_X] = system->path[i].x;
    source->path.b[JACOBI_V] = system->path[i].v;
    indirect = plus(indirect, -source->gm * inverse_cube_of(orbit2), trial[i].offset);
  }
  row->indirect = (double4)(indirect, weight * map.step);
}

INLINE void enter_map(OWN System* system, OWN Trial* trial, Rules rules, global char* table) {
  const double central_gm = system->member[0].gm;
  FOR_ORBITS(i) system->member[i].hill_share2 = hill_share2(system->member[i].gm, central_gm);
  system->map.central_zone2 = central_zone2(central_gm, system->map.step);
  system->map.offset = 0;
  system->map.abandoned = 0;
  system->map.stage = is_exact(system) ? STEPPING : ENTERING;
  to_jacobi(system);
  if (MEGNO && system->course.steps == 0) start_megno(system, rules);
  save_orbits(system);
  if (TABLE) add_map_row(system, trial, rules, table, ENTER_ROW, from_jacobi(system, 0, trial), 0);
}

INLINE void leave_map(OWN System* system, OWN Trial* trial, Rules rules, global char* table) {
  const Phase centre = centre_of_mass(system, rules, system->course.time);
  FOR_COPIES(first) {
    const Phase inside = from_jacobi(system, first, trial);
    if (TABLE) {
      add_map_row(system, trial, rules, table, system->map.abandoned ? ABANDON_ROW : LEAVE_ROW,
                  inside, 0);
    }
    FOR_MEMBERS(i) {
      const Path path = {centre.x + (trial[i].offset - inside.x),
                         centre.v + (trial[i].v - inside.v)};
      system->path[first + i] = path;
    }
  }
  system->map.stage = REAL_STAGE;
  system->map.active = isnan(system->course.handover_time);
  system->megno.log_gap = NAN;
}

// They are seen at a kick, and dated to the end of its step; or at the very end.
INLINE void note_escapes(OWN System* system, OWN const Trial* trial, World world, Phase inside,
                         double time) {
  const double limit = world.rules.escape_distance;
  FOR_MEMBERS(i) {
    const Phase out = minus(phase(trial[i].offset, trial[i].v), inside);
    if (limit == 0 || system->member[i].escaped || norm2(out.x) <= limit * limit) continue;
    system->member[i].escaped = 1;
    const Event event = make_event(ESCAPE, time, system->member[i].body, -1, out);
    if (!ENSEMBLE) {
      log_event(world, event);
    } else if (system->course.stop.kind == NO_EVENT) {
      system->course.stop = event;
    }
  }
}

// At an operation that is not resolved. The last corrector only looks around, and the steps before
// it were sound.
INLINE void give_up(OWN System* system) {
  const int stage = system->map.stage;
  if (stage <= STEPPING) system->course.handover_time = system->course.time;
  if (stage != STEPPING) restore_orbits(system);
  system->map.abandoned = stage != STEPPING;
  system->map.stage = ENDING;
}

// Between two runs of the map. What is left after the last whole step is a run of one shorter step.
INLINE void rest(OWN System* system, Rules rules, double until, bool land) {
  OWN Course* course = &system->course;
  const double left = until - course->time;
  if (course->stop.kind != NO_EVENT) {
    course->status = STOPPED;
  } else if (!land || left <= 1e-15 * until) {
    if (land) course->time = until;
    course->status = ARRIVED;
  } else if (course->steps >= rules.max_steps) {
    course->status = OUT_OF_STEPS;
  } else {
    system->map.step = left;
    system->map.epoch = course->time;
    system->map.taken = 0;
  }
}

// One operation towards `until`, as radau_step takes it.
INLINE void map_step(OWN System* system, OWN Trial* trial, World world, global char* table,
                     double until, bool land) {
  const Rules rules = world.rules;
  OWN Course* course = &system->course;
  OWN Map* map = &system->map;
  const double next_time = fma(map->taken + 1, map->step, map->epoch);
  const bool goes_on = next_time <= until * (1 + 1e-15) && course->stop.kind == NO_EVENT &&
                       course->steps < rules.max_steps;
  if (map->stage == REAL_STAGE) {
    goes_on ? enter_map(system, trial, rules, table) : rest(system, rules, until, land);
    return;
  }
  if (map->stage == STEPPING && !goes_on) {
    if (!land) {
      course->status = ARRIVED;
      return;
    }
    map->stage = is_exact(system) ? ENDING : SAVING;
  }

  const int stage = map->stage;
  if (stage != SAVING && stage != ENDING && !resolves_orbits(system)) {
    give_up(system);
    return;
  }
  const double2 due = operation(stage);
  const double drift = (due.x - map->offset) * map->step;
  map->offset = due.x;
  FOR_COPIES(first) FOR_ORBITS(i) {
    if (drift == 0) break;  // An orbit that was given up may be singular.
    OWN Path* path = system->path + first + i;
    const Phase moved = kepler(phase(path->x, path->v), system->member[i].inner_gm, drift);
    path->x = moved.x;
    path->v = moved.v;
  }
  const Phase inside = from_jacobi(system, 0, trial);
  if (stage == ENDING) {
    if (EVENTS && is_end(course->time, rules))
      note_escapes(system, trial, world, inside, course->time);
    leave_map(system, trial, rules, table);
    return;
  }
  if (stage == SAVING) {
    save_orbits(system);
    if (TABLE) add_map_row(system, trial, rules, table, SAVE_ROW, inside, 0);
    ++map->stage;
    return;
  }
  if (!resolves_pairs(system, trial, rules)) {
    give_up(system);
    return;
  }
  if (TABLE) {
    add_map_row(system, trial, rules, table, stage == STEPPING ? STEP_ROW : CORRECT_ROW, inside,
                due.y);
  }
  if (EVENTS && stage == STEPPING) note_escapes(system, trial, world, inside, next_time);
  FOR_COPIES(first) {
    if (first > 0) from_jacobi(system, first, trial);
    kick(system, first, trial, rules, due.y * map->step);
  }
  if (TABLE) {
    global Source* source = sources(table_row(table, COUNT, course->rows - 1));
    FOR_ORBITS(i) source[i].path.b[KICKED_V] = system->path[i].v;
  }
  course->interactions += COPIES * COUNT * COUNT;
  if (stage != STEPPING) {
    ++map->stage;
    return;
  }
  if (MEGNO) sample_megno(system, rules, fma(0.5, map->step, course->time));
  course->time = next_time;
  ++course->steps;
  ++map->taken;
  map->offset -= 1;
}
