// A test particle's drift and kick through one of the map's rows. It orbits the central body.
#include "planets/particle_radau.cl"
#include "planets/resolution.cl"

// False, with nothing done, if the step cannot resolve the particle.
INLINE bool kick_particle(Movers* particle, Rules rules) {
  global const Row* row = particle->row;
  Path* path = particle->path;
  double3 a = row->indirect.xyz;
  const double length = row->length, own = clearance2(path->v, 0, particle->radius, length);
  // The quick test alone, with no branch, so that the terms can overlap.
  int first_near = row->count, last_near = -1;
  if (!(norm2(path->x) > own + sources(row)[0].path.a.z)) first_near = last_near = 0;
  if (RELATIVITY) {
    const double gm = sources(row)[0].gm;
    a = plus(a, gm, relativistic_pull(phase(path->x, path->v), gm, 0, rules));
  }
#pragma unroll 4
  for (int j = 1; j < row->count; ++j) {
    global const Source* source = sources(row) + j;
    const double3 gap = path->x - source->path.x;
    const bool clear = norm2(gap) > own + source->path.a.z;
    first_near = clear ? first_near : min(first_near, j);
    last_near = clear ? last_near : j;
    a = plus(a, -source->gm * inverse_cube_of(norm2(gap)), gap);
  }
  for (int j = first_near; j <= last_near; ++j) {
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
