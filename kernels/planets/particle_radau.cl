// A test particle's own steps of radau through one row of the table.
#include "planets/law.cl"
#include "planets/table.cl"

// A particle may be left for the next launch after each run of this many steps within a row. Each
// run starts with no guess, so that it has the same bits either way.
#define RUN_STEPS 64

enum { FREE, ESCAPED = 1, ABSORBED = 2, TROUBLED = 4, CROSSING = 8 };

typedef struct {
  Path path[1];
  global const Row* row;
  double elapsed;  // Since the start of the row's step.
  double radius;
  int body, flags;
} Movers;
#define MOVER_COUNT(movers) 1
#define IS_MOVING(movers, i) true

INLINE bool is_mapped(global const Row* row) { return MAPPING && row->kind != RADAU_ROW; }

INLINE Phase mapped_source_at(global const Row* row, int j, double time) {
  global const Path* path = &sources(row)[j].path;
  const double h = time / row->length;
  double3 x = path->b[NODES - 1], rate = 0;
#pragma unroll
  for (int k = NODES - 2; k >= -1; --k) {
    rate = plus(x, h, rate);
    x = plus(k < 0 ? path->x_low : path->b[k], h, x);
  }
  return phase(x, 1 / row->length * rate);
}

// A source's offset from its Path's x, and its velocity, `time` into the row's step.
INLINE Phase source_at(global const Row* row, int j, double time) {
  if (!is_mapped(row)) return along_stored(&sources(row)[j].path, row->length, time / row->length);
  return j == 0 ? phase(0, 0) : mapped_source_at(row, j, time);
}

// Of the particle from a source, given both their offsets.
INLINE Phase from_source(const Movers* particle, int j, Phase own, Phase source) {
  return phase(exact_gap(particle->path[0].x, sources(particle->row)[j].path.x, own.x - source.x),
               own.v - source.v);
}

INLINE void accelerate(const Movers* particle, Trial* trial, World world, double time) {
  global const Row* row = particle->row;
  double3 a = EXTERNALS ? external_field(world.potentials, world.rules.potential_count,
                                         particle->path[0].x + trial->offset)
                              .xyz
                        : 0;
  int j = row->count - 1;
  // With no branch, so that the sources overlap: a particle in an encounter holds up all others.
  if (is_mapped(row)) {
#pragma unroll 4
    for (; j > 0; --j) {
      const double gm = sources(row)[j].gm;
      const Phase source = mapped_source_at(row, j, particle->elapsed + time);
      const double3 gap = from_source(particle, j, phase(trial->offset, trial->v), source).x;
      const double3 x = sources(row)[j].path.x + source.x;
      const double3 pulled = plus(plus(a, -gm * inverse_cube_of(norm2(x)), x),
                                  -gm * inverse_cube_of(norm2(gap) + world.rules.softening2), gap);
      a = gm == 0 ? a : pulled;
    }
  }
  for (; j >= 0; --j) {
    const double gm = sources(row)[j].gm;
    if (gm == 0) continue;
    const Phase source = source_at(row, j, particle->elapsed + time);
    const Phase gap = from_source(particle, j, phase(trial->offset, trial->v), source);
    if (is_mapped(row) && j > 0) {
      const double3 x = sources(row)[j].path.x + source.x;
      a = plus(a, -gm * inverse_cube_of(norm2(x)), x);
    }
    if (RELATIVITY && j == 0) a = plus(a, gm, relativistic_pull(gap, gm, 0, world.rules));
    a = plus(a, -gm * inverse_cube_of(norm2(gap.x) + world.rules.softening2), gap.x);
  }
  trial->a = a;
}

#include "planets/radau.cl"

// The particle and a source; -1 is the centre that escapes are measured from.
typedef struct {
  const Movers* particle;
  int source;
  double length;
} Pair;

// In the row's own frame, its time is at this place of its step.
INLINE double since_row_time(const Movers* particle, double time) {
  return particle->elapsed + time - (is_mapped(particle->row) ? particle->row->length / 2 : 0);
}

INLINE Phase pair_at(Pair pair, double h) {
  const Movers* particle = pair.particle;
  const Phase own = along(particle->path, pair.length, h);
  if (pair.source >= 0) {
    return from_source(
        particle, pair.source, own,
        source_at(particle->row, pair.source, fma(h, pair.length, particle->elapsed)));
  }
  const Phase centre = particle->row->centre;
  return phase(particle->path[0].x + own.x -
                   plus(centre.x, since_row_time(particle, h * pair.length), centre.v),
               own.v - centre.v);
}

#include "planets/approach.cl"

INLINE Phase start_from_source(const Movers* particle, int j) {
  return from_source(particle, j, phase(particle->path[0].x_low, particle->path[0].v),
                     source_at(particle->row, j, particle->elapsed));
}

INLINE void log_particle(World world, long kind, Pair pair, double share) {
  const Movers* particle = pair.particle;
  log_event(
      world,
      make_event(kind, particle->row->time + since_row_time(particle, share * pair.length),
                 particle->body, pair.source < 0 ? -1 : sources(particle->row)[pair.source].body,
                 pair_at(pair, share)));
}

// Logs what happens in a solved step. Returns the share at which the particle is absorbed, or
// NEVER.
INLINE double note_events(Movers* particle, World world, double length) {
  global const Row* row = particle->row;
  int touched = 0;  // Not as a Pair: NVIDIA's drivers 575 and 580 then never end the build.
  double end = NEVER;
  for (int j = 0; j < row->count && (MERGE || HALT); ++j) {
    const Phase start = start_from_source(particle, j);
    const double reach = particle->radius + sources(row)[j].radius;
    if (sources(row)[j].gm == 0 || !may_come_within(start, reach, length)) continue;
    const Pair pair = {particle, j, length};
    const double share = first_touch(pair, start, reach);
    if (share >= end) continue;
    end = share;
    touched = j;
  }
  const double reach = world.rules.encounter_distance, last = fmin(end, 1.0);
  for (int j = 0; j < row->count && reach > 0; ++j) {
    const Phase start = start_from_source(particle, j);
    if (sources(row)[j].gm == 0 || !may_come_within(start, reach, length)) continue;
    const Pair pair = {particle, j, length};
    const double share = closest_approach(pair, start);
    if (share <= last && has_passed(pair_at(pair, share), INWARDS, reach)) {
      log_particle(world, ENCOUNTER, pair, share);
    }
  }
  if (world.rules.escape_distance > 0 && !(particle->flags & ESCAPED)) {
    const Pair pair = {particle, -1, length};
    const double share = passage(pair, OUTWARDS, world.rules.escape_distance, last);
    if (share != NEVER) {
      particle->flags |= ESCAPED;
      log_particle(world, ESCAPE, pair, share);
    }
  }
  if (end != NEVER) log_particle(world, MERGER, (Pair){particle, touched, length}, end);
  return end;
}

INLINE double particle_rate2(const Movers* particle, World world) {
  double fastest = EXTERNALS ? external_rate2(world.potentials, world.rules.potential_count,
                                              particle->path[0].x, particle->path[0].v)
                             : 0;
  for (int j = 0; j < particle->row->count; ++j) {
    const double gm = sources(particle->row)[j].gm;
    if (gm == 0) continue;
    const double rate2 = pair_rate2(start_from_source(particle, j), gm, world.rules);
    if (!(rate2 <= fastest) && !isnan(fastest)) fastest = rate2;
  }
  return fastest;
}

// Takes one run of steps from `elapsed` on, and returns their number. An absorbed particle is left
// where it touched, in the job's coordinates.
INLINE int cross_row(Movers* particle, World world) {
  global const Row* row = particle->row;
  Path* path = particle->path;
  FOR_NODES(k) path->b[k] = 0;
  double last_length = 0;
  int steps = 0;
  for (; steps < RUN_STEPS && particle->elapsed < row->length; ++steps) {
    const double left = row->length - particle->elapsed;
    const double parts = ceil(left * sqrt(particle_rate2(particle, world)) / world.rules.eta);
    // A step that the sum of the steps holds exactly.
    const double length =
        parts <= 1 ? left : (particle->elapsed + left / parts) - particle->elapsed;
    if (!(length > 0)) {
      atom_cmpxchg(&world.log->stalled_particle, 0L, particle->body + 1L);
      particle->flags |= ABSORBED;  // The job fails.
      break;
    }
    Trial trial[1];
    solve_step(particle, trial, world, length, 1, length / last_length);
    const double end = EVENTS ? note_events(particle, world, length) : NEVER;
    if (end != NEVER) {
      const Phase at = along(path, length, end);
      const double time = since_row_time(particle, end * length);
      path->x += at.x + plus(row->origin.x, time, row->origin.v);
      path->v = at.v + row->origin.v;
      particle->flags |= ABSORBED;
      break;
    }
    finish_step(particle, trial, length);
    particle->elapsed = parts <= 1 ? row->length : particle->elapsed + length;
    last_length = length;
  }
  return steps;
}
