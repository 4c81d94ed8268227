// Test particles, a work-item each, which follow the table of the massive bodies' motion. Under the
// map they orbit the central body, and cross with radau any step that cannot resolve them.
#include "planets/particle_radau.cl"
#include "planets/resolution.cl"

// As in system_map.cl, the low parts hold the state from before a corrector while the map is
// active. The w of `x` holds the offset that the particle has drifted to, and that of `v` its
// flags; those of the low parts hold the row that it has reached, and the time into it.
typedef struct {
  double4 x, v, x_low, v_low;
} Particle;

// After this many of radau's steps, a particle leaves the rest of the table to another launch.
#define STEPS_A_LAUNCH 512

// The polynomial of degree 7 that leaves and meets two Kepler orbits up to their jerks.
INLINE void fit_path(global Path* path, const Phase* ends, double gm, double length) {
  double3 terms[2][4];  // Of each end's Taylor series.
  for (int side = 0; side < 2; ++side) {
    const double3 x = ends[side].x, v = length * ends[side].v;
    const double fall = -gm * (length * length) * inverse_cube_of(norm2(x));
    terms[side][0] = x - path->x;
    terms[side][1] = v;
    terms[side][2] = fall / 2 * x;
    terms[side][3] = fall / 6 * plus(v, -3 * inner(x, v) / norm2(x), x);
  }
  const double3 *from = terms[0], *to = terms[1];
  const double3 m0 = to[0] - from[0] - from[1] - from[2] - from[3];
  const double3 m1 = to[1] - from[1] - 2 * from[2] - 3 * from[3];
  const double3 m2 = to[2] - from[2] - 3 * from[3], m3 = to[3] - from[3];
  path->x_low = from[0];
  for (int k = 0; k < 3; ++k) path->b[k] = from[k + 1];
  path->b[3] = 35 * m0 - 15 * m1 + 5 * m2 - m3;
  path->b[4] = -84 * m0 + 39 * m1 - 14 * m2 + 3 * m3;
  path->b[5] = 70 * m0 - 34 * m1 + 13 * m2 - 3 * m3;
  path->b[6] = -20 * m0 + 10 * m1 - 4 * m2 + m3;
}

// Makes the sources' paths through each of the map's steps meet those through the next.
kernel void join_rows(global char* table, int rows, int member_count) {
  if (get_global_id(0) >= rows) return;
  global Row* row = table_row(table, member_count, get_global_id(0));
  Phase inside[2] = {phase(0, 0), phase(0, 0)};
  for (int j = 1; j < member_count && row->kind == STEP_ROW; ++j) {
    global Path* path = &sources(row)[j].path;
    Phase ends[2];
    for (int side = 0; side < 2; ++side) {
      const Phase own = kepler(phase(path->b[JACOBI_X], path->b[side ? KICKED_V : JACOBI_V]),
                               path->a.x, (side - 0.5) * row->length);
      ends[side] = phase(own.x + inside[side].x, own.v + inside[side].v);
      inside[side] =
          phase(plus(inside[side].x, path->a.y, own.x), plus(inside[side].v, path->a.y, own.v));
    }
    fit_path(path, ends, sources(row)[0].gm + sources(row)[j].gm, row->length);
  }
}

// Also gives the square of each one's fastest rate, in `rates2`.
kernel void start_particles(Rules rules, global const Potential* potentials,
                            global const double* position, global const double* velocity,
                            global const double* mass, global const int* members, int member_count,
                            int count, double3 centre, global Particle* particles,
                            global double* rates2) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int body = members[member_count + i];
  const Phase own = phase(vload3(body, position), vload3(body, velocity));
  const bool outside = norm2(own.x - centre) > rules.escape_distance * rules.escape_distance;
  const Particle particle = {(double4)(own.x, 0), (double4)(own.v, outside ? ESCAPED : FREE)};
  particles[i] = particle;
  double fastest = EXTERNALS ? external_rate2(potentials, rules.potential_count, own.x, own.v) : 0;
  for (int k = 0; k < member_count; ++k) {
    const int j = members[k];
    const Phase gap = minus(own, phase(vload3(j, position), vload3(j, velocity)));
    fastest = fmax(fastest, pair_rate2(gap, rules.gravity * mass[j], rules));
  }
  rates2[i] = fastest;
}

// False, with nothing done, if the step cannot resolve the particle.
INLINE bool kick_particle(Movers* particle, Rules rules) {
  global const Row* row = particle->row;
  Path* path = particle->path;
  double3 a = row->indirect.xyz;
  const double length = row->length, own = clearance2(path->v, 0, particle->radius, length);
  // The quick test alone, with no branch, so that the terms can overlap.
  bool clear = norm2(path->x) > own + sources(row)[0].path.a.z;
  if (RELATIVITY) {
    const double gm = sources(row)[0].gm;
    a = plus(a, gm, relativistic_pull(phase(path->x, path->v), gm, 0, rules));
  }
#pragma unroll 2
  for (int j = 1; j < row->count; ++j) {
    global const Source* source = sources(row) + j;
    const double3 gap = path->x - source->path.x;
    clear &= norm2(gap) > own + source->path.a.z;
    a = plus(a, -source->gm * inverse_cube_of(norm2(gap)), gap);
  }
  for (int j = 0; !clear && j < row->count; ++j) {
    global const Source* source = sources(row) + j;
    const Phase gap = phase(path->x - source->path.x, path->v - source->path.v);
    const double reach =
        EVENTS ? fmax(particle->radius + source->radius, rules.encounter_distance) : 0;
    if (is_unresolved(gap, source->gm, source->zone2, j == 0 ? 0 : norm2(path->x), reach, length)) {
      return false;
    }
  }
  path->v = plus(path->v, row->indirect.w, a);
  return true;
}

// Returns whether radau must cross the row.
INLINE bool follow_map(Movers* particle, double* offset, World world) {
  global const Row* row = particle->row;
  Path* path = particle->path;
  const int kind = row->kind;
  if (kind == ENTER_ROW) {
    path->x -= row->origin.x;
    path->v -= row->origin.v;
    *offset = 0;
  }
  if (kind == ABANDON_ROW || (kind != CORRECT_ROW && (particle->flags & TROUBLED))) {
    path->x = path->x_low;
    path->v = path->v_low;
    *offset = 0;
    particle->flags &= ~TROUBLED;
  }
  // To the kick; and back to the step's start if that cannot be given.
  for (double due = row->offset;; due = 0) {
    if (due != *offset) {
      const Phase moved =
          kepler(phase(path->x, path->v), sources(row)[0].gm, (due - *offset) * row->length);
      path->x = moved.x;
      path->v = moved.v;
      *offset = due;
    }
    if (kind == STEP_ROW && due == 0) {
      path->x_low = path->v_low = 0;
      return true;
    }
    if ((kind != STEP_ROW && kind != CORRECT_ROW) || kick_particle(particle, world.rules)) break;
    if (kind == STEP_ROW) continue;
    particle->flags |= TROUBLED;
    break;
  }

  const double limit = world.rules.escape_distance;
  const Phase out = minus(phase(path->x, path->v), row->centre);
  const bool watched = kind == STEP_ROW || (kind >= LEAVE_ROW && is_end(row->time, world.rules));
  if (EVENTS && watched && limit > 0 && !(particle->flags & ESCAPED) &&
      norm2(out.x) > limit * limit) {
    particle->flags |= ESCAPED;
    log_event(world, make_event(ESCAPE, fma((double)row->offset, row->length, row->time),
                                particle->body, -1, out));
  }
  if (kind == STEP_ROW) {
    *offset -= 1;
  } else if (kind == ENTER_ROW || kind == SAVE_ROW) {
    path->x_low = path->x;
    path->v_low = path->v;
  } else if (kind != CORRECT_ROW) {
    path->x += row->origin.x;
    path->v += row->origin.v;
    path->x_low = path->v_low = 0;
  }
  return false;
}

// From the first row, or else from where the last launch left each particle.
kernel void advance_particles(Rules rules, global const Potential* potentials, global Log* log,
                              global char* table, int rows, global const int* members,
                              int member_count, global const double* radius, int first, int end,
                              int resumed, global Particle* particles) {
  const int i = first + get_global_id(0);
  if (i >= end) return;
  const World world = {rules, potentials, log};
  const Particle stored = particles[i];
  Movers particle = {.path = {{stored.x.xyz, stored.v.xyz, stored.x_low.xyz, stored.v_low.xyz}},
                     .elapsed = resumed ? stored.v_low.w : 0,
                     .body = members[member_count + i],
                     .flags = stored.v.w};
  particle.radius = MERGE || HALT ? radius[particle.body] : 0;
  double offset = stored.x.w;
  int index = resumed ? stored.x_low.w : 0;
  for (int steps = 0; index < rows && !(particle.flags & ABSORBED);) {
    if (steps >= STEPS_A_LAUNCH) {
      atom_inc(&log->unfinished_particles);
      break;
    }
    particle.row = table_row(table, member_count, index);
    if (particle.elapsed > 0 || !is_mapped(particle.row) || follow_map(&particle, &offset, world)) {
      steps += cross_row(&particle, world);
      if (particle.elapsed < particle.row->length) continue;
    }
    particle.elapsed = 0;
    ++index;
  }
  const Path* path = particle.path;
  const Particle moved = {(double4)(path->x, offset), (double4)(path->v, particle.flags),
                          (double4)(path->x_low, index), (double4)(path->v_low, particle.elapsed)};
  particles[i] = moved;
}

kernel void show_particles(global const Particle* particles, global const int* members,
                           int member_count, int count, global double* position,
                           global double* velocity, global int* absorbed) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int body = members[member_count + i];
  vstore3(particles[i].x.xyz, body, position);
  vstore3(particles[i].v.xyz, body, velocity);
  if (MERGE || HALT) absorbed[body] = ((int)particles[i].v.w & ABSORBED) != 0;
}
