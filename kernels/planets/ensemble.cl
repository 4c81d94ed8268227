// Many independent systems. Each work-item has a slot, and takes the next system that waits
// whenever its own one ends; a system's bits do not depend on which.
#include "planets/slot.cl"

enum { SURVIVED = 1, COLLIDED, ENCOUNTERED, ESCAPED, AT_STEP_LIMIT, STALLED };

// physics::Outcome, member for member.
typedef struct {
  int kind, body, other, mergers;
  long steps;
  double time, energy_error, megno, handover_time;
} Outcome;

// Where a system's bodies and members start, and the map's step for it. One more marks the end.
typedef struct {
  int first_body, first_member;
  double step;
} Entry;

// physics::Tally, member for member.
typedef struct {
  long taken, finished, steps;
  long busy, interactions, partial;  // Of the latest launch; `partial` is in 2^-20 of a system.
} Tally;

INLINE Outcome outcome_of(OWN const System* system, World world, double2 first, int first_body) {
  const Course course = system->course;
  const Event stop = course.stop;
  const double2 last = energies(system, world);
  const double energy = first.x + first.y, size = first.x + fabs(first.y);
  const double scale = fabs(energy) < 1e-3 * size ? size : fabs(energy);
  const double change = fabs(last.x + last.y + course.merger_energy - energy);
  const bool stopped = course.status == STOPPED;
  bool finite = isfinite(change);
  FOR_MEMBERS(i) finite = finite && isfinite(norm2(system->path[i].x) + norm2(system->path[i].v));
  const Outcome outcome = {.kind = !finite ? STALLED
                                   : !stopped
                                       ? (course.status == ARRIVED ? SURVIVED : AT_STEP_LIMIT)
                                   : stop.kind == COLLISION ? COLLIDED
                                   : stop.kind == ENCOUNTER ? ENCOUNTERED
                                   : stop.kind == ESCAPE    ? ESCAPED
                                                            : STALLED,
                           .body = stopped ? stop.body - first_body : -1,
                           .other = stopped && stop.other >= 0 ? stop.other - first_body : -1,
                           .mergers = course.mergers,
                           .steps = course.steps,
                           .time = course.time,
                           .energy_error = scale > 0 ? change / scale : 0,
                           .megno = MEGNO ? mean_megno(system, world.rules) : 0,
                           .handover_time = course.handover_time};
  return outcome;
}

kernel void advance_ensemble(Rules rules, global const Potential* potentials, global char* slots,
                             int first_slot, int end_slot, global double* position,
                             global double* velocity, global double* mass, global double* radius,
                             global int* absorbed, global const int* members,
                             global const Entry* entries, int systems, global Outcome* outcomes,
                             global Tally* tally, int budget) {
  const int place = first_slot + get_global_id(0);
  if (place >= end_slot) return;
  global Slot* slot = (global Slot*)(slots + (size_t)place * SLOT_BYTES);
  const World world = {rules, potentials, 0};
  const Bodies bodies = {position, velocity, mass, radius, absorbed, members};
  int index = slot->index - 1;
  OPEN_SLOT(slot);
  OWN Course* course = &system->course;
  long steps = index >= 0 ? -course->steps : 0, interactions = 0;
  course->interactions = 0;
  while (budget > 0) {
    if (index < 0) {
      const long next = atom_inc(&tally->taken);
      if (next >= systems) break;
      index = next;
      const Entry entry = entries[index];
      load_system(system, rules, bodies, entry.first_member,
                  entries[index + 1].first_member - entry.first_member, entry.step);
      slot->first_energies = energies(system, world);
      if (MEGNO && !system->map.active) start_megno(system, rules);
    }
    budget -= take_step(system, trial, world, 0, rules.end, true);
    if (course->status == RUNNING) continue;
    store_bodies(system, bodies);
    outcomes[index] = outcome_of(system, world, slot->first_energies, entries[index].first_body);
    steps += course->steps;
    interactions += course->interactions;
    atom_inc(&tally->finished);
    index = -1;
  }
  slot->index = index + 1;
  if (index >= 0) {
    CLOSE_SLOT(slot);
    steps += course->steps;
    interactions += course->interactions;
    atom_inc(&tally->busy);
    atom_add(&tally->partial,
             (long)((course->time - rules.start) / (rules.end - rules.start) * 0x1p20));
  }
  atom_add(&tally->steps, steps);
  atom_add(&tally->interactions, interactions);
}
