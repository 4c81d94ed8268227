// One small system, which one work-item moves. Its first member is its most massive.
//
// Defines: CAPACITY (of members), BODIES (their number if all systems have the same; else 0),
// MEGNO, SLOT_BYTES (the room that the host leaves for a Slot).
#ifndef PLANETS_SYSTEM_CL
#define PLANETS_SYSTEM_CL

#include "planets/law.cl"
#include "planets/path.cl"

// With MEGNO, a nearby copy's Paths follow the system's own.
#define COPIES (1 + MEGNO)
#define COUNT (BODIES ? BODIES : system->course.count)
#define FOR_COPIES(first) \
  UNROLL for (int copy = 0, first = 0; copy < COPIES; ++copy, first += COUNT)
#define FOR_MEMBERS(i) UNROLL for (int i = 0; i < COUNT; ++i)
#define FOR_PAIRS(i, j) FOR_MEMBERS(i) UNROLL for (int j = i + 1; j < COUNT; ++j)

enum { RUNNING, ARRIVED, STOPPED, OUT_OF_STEPS };

// physics::Course, member for member.
typedef struct {
  double time, time_low;
  long steps;
  long interactions;  // Since the launch began.
  int status;
  int rows;  // Of the table, since the launch began.
  int count;
  int mergers;
  double handover_time;  // NaN until then.
  double merger_energy;
  Event stop;  // Why it stopped, or is about to.
} Course;

typedef struct {
  double mass, gm, radius;
  double inner_gm, share;  // Of the members up to this one, and its own share of that.
  double hill_share2;
  int body;
  short absorbed, escaped;
} Member;

typedef struct {
  double step, epoch;
  double taken;   // Steps since the epoch.
  double offset;  // How far the bodies have drifted from the Course's time, in steps.
  double central_zone2;
  int stage;
  short active, abandoned;
} Map;

typedef struct {
  double per_length2, per_speed2;
  double time, log_gap;  // Of the last sample; the latter is NaN if it cannot be compared.
  double growth, sum;
} Megno;

typedef struct {
  Course course;
  double last_length;  // Of radau's last step; 0 if that says nothing of the next.
  Map map;
  Megno megno;
  Member member[CAPACITY];
  Phase centre;  // Of mass, at the start.
  Path path[COPIES * CAPACITY];
} System;

// The job's bodies. `members` lists those that take part, system by system.
typedef struct {
  global double *position, *velocity, *mass, *radius;
  global int* absorbed;
  global const int* members;
} Bodies;

INLINE bool is_absorbed(OWN const System* system, int i) {
  return MERGE && system->member[i].absorbed;
}

INLINE bool interact(OWN const System* system, int i, int j) {
  return system->member[i].gm + system->member[j].gm > 0 && !is_absorbed(system, i) &&
         !is_absorbed(system, j);
}

// Of member j, from member i.
INLINE Phase relative_phase(OWN const System* system, int i, int j) {
  OWN const Path *from = system->path + i, *to = system->path + j;
  return phase((to->x - from->x) + (to->x_low - from->x_low),
               (to->v - from->v) + (to->v_low - from->v_low));
}

INLINE Phase centre_of_mass(OWN const System* system, Rules rules, double time) {
  return phase(plus(system->centre.x, time - rules.start, system->centre.v), system->centre.v);
}

INLINE Phase escape_centre(OWN const System* system, Rules rules, double time) {
  return EXTERNALS ? phase(0, 0) : centre_of_mass(system, rules, time);
}

// The kinetic energy about the centre of mass, and the potential one.
INLINE double2 energies(OWN const System* system, World world) {
  const Rules rules = world.rules;
  double2 sums = 0;
  FOR_MEMBERS(i) {
    OWN const Member* member = system->member + i;
    if (member->mass == 0) continue;
    sums.x += member->mass * norm2(system->path[i].v - escape_centre(system, rules, 0).v) / 2;
    if (EXTERNALS) {
      sums.y += member->mass *
                external_field(world.potentials, rules.potential_count, system->path[i].x).w;
    }
    if (RELATIVITY && i > 0) {
      sums.y += member->mass * relativistic_energy(relative_phase(system, 0, i),
                                                   system->member[0].gm, member->gm, rules);
    }
  }
  FOR_PAIRS(i, j) {
    const double product = system->member[i].gm * system->member[j].mass;
    if (product == 0) continue;
    sums.y -= product / sqrt(norm2(relative_phase(system, i, j).x) + rules.softening2);
  }
  return sums;
}

// A `step` of 0 leaves the map out.
INLINE void load_system(OWN System* system, Rules rules, Bodies bodies, int first, int count,
                        double step) {
  const Course course = {.time = rules.start,
                         .count = count,
                         .handover_time = MAPPING && step == 0 ? rules.start : NAN};
  const Map map = {.step = step, .epoch = rules.start, .active = MAPPING && step > 0};
  system->course = course;
  system->map = map;
  system->last_length = 0;
  Phase centre = phase(0, 0);
  double gm = 0;
  FOR_MEMBERS(i) {
    const int body = bodies.members[first + i];
    Member member = {.mass = bodies.mass[body], .body = body};
    member.gm = rules.gravity * member.mass;
    member.radius = MERGE || HALT ? bodies.radius[body] : 0;
    member.inner_gm = gm += member.gm;
    member.share = gm > 0 ? member.gm / gm : 0;
    const Path path = {vload3(body, bodies.position), vload3(body, bodies.velocity)};
    centre = phase(plus(centre.x, member.share, path.x - centre.x),
                   plus(centre.v, member.share, path.v - centre.v));
    system->member[i] = member;
    FOR_COPIES(copied) system->path[copied + i] = path;
  }
  system->centre = centre;
  // In an ensemble, a body that starts too far out stops its system.
  FOR_MEMBERS(i) {
    const double3 out = system->path[i].x - escape_centre(system, rules, rules.start).x;
    system->member[i].escaped =
        !ENSEMBLE && norm2(out) > rules.escape_distance * rules.escape_distance;
  }
}

INLINE void store_bodies(OWN const System* system, Bodies bodies) {
  FOR_MEMBERS(i) {
    OWN const Member* member = system->member + i;
    vstore3(system->path[i].x, member->body, bodies.position);
    vstore3(system->path[i].v, member->body, bodies.velocity);
    if (!MERGE) continue;
    bodies.mass[member->body] = member->mass;
    bodies.radius[member->body] = member->radius;
    bodies.absorbed[member->body] = member->absorbed;
  }
}

// An event of two members, with the lighter one first.
INLINE Event pair_event(OWN const System* system, long kind, double time, int i, int j,
                        Phase relative) {
  const int a = system->member[i].body, b = system->member[j].body;
  const bool swap = system->member[j].mass <= system->member[i].mass;
  return make_event(kind, time, swap ? b : a, swap ? a : b, relative);
}

#endif
