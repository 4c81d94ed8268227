// What all of a planetary job's kernels are told. Values are in the job's units. Only functions
// that round alike everywhere are used, so a system has the same bits on every device.
//
// Defines, each 0 or 1: MAPPING (wh rather than radau), RELATIVITY, EXTERNALS, MERGE, HALT, EVENTS
// (any of collisions, encounters and escapes), ENSEMBLE, and IN_REGISTERS (a work-item keeps what
// it works on in private memory).
#ifndef PLANETS_RULES_CL
#define PLANETS_RULES_CL

#include "external.cl"
#include "kepler.cl"

#if IN_REGISTERS
#define OWN private
#define UNROLL PRAGMA(unroll)
#else
#define OWN global
#define UNROLL
#endif

// physics::KernelRules, member for member.
typedef struct {
  double start, end;
  double gravity;
  double softening2;
  double eta;  // Radau's step times the fastest rate.
  double longest_step;
  double per_light_speed2;
  double encounter_distance, escape_distance;
  long max_steps;
  long potential_count;
  long event_room;
} Rules;

enum { NO_EVENT, COLLISION, MERGER, ENCOUNTER, ESCAPE, STALL };

// physics::Event, member for member.
typedef struct {
  long kind;
  double time;
  int body, other;
  double distance, speed;
} Event;

// The events follow it.
typedef struct {
  long count;             // It goes on beyond the room.
  long stalled_particle;  // From 1.
  long unfinished_particles;
  long padding;
} Log;

typedef struct {
  Rules rules;
  global const Potential* potentials;
  global Log* log;
} World;

// To the rounding of the map's times.
INLINE bool is_end(double time, Rules rules) { return time >= rules.end * (1 - 1e-15); }

INLINE Event make_event(long kind, double time, int body, int other, Phase relative) {
  const Event event = {kind, time, body, other, sqrt(norm2(relative.x)), sqrt(norm2(relative.v))};
  return event;
}

INLINE void log_event(World world, Event event) {
  const long place = atom_inc(&world.log->count);
  if (place < world.rules.event_room) ((global Event*)(world.log + 1))[place] = event;
}

INLINE Phase phase(double3 x, double3 v) {
  const Phase made = {x, v};
  return made;
}

INLINE Phase minus(Phase a, Phase b) { return phase(a.x - b.x, a.v - b.v); }

#endif
