// Test particles, a work-item each, which follow the table of the massive bodies' motion. Under the
// map they orbit the central body, and cross with radau any step that cannot resolve them.
#include "planets/particle_map.cl"

// As in system_map.cl, the low parts hold the state from before a corrector while the map is
// active. The w of `x` holds the offset that the particle has drifted to, and that of `v` its
// flags; those of the low parts hold the row that it has reached, and the time into it.
typedef struct {
  double4 x, v, x_low, v_low;
} Particle;

// After this many of radau's steps, a particle leaves the rest of the table to another launch.
#define STEPS_A_LAUNCH 512
// So many of the map's rows take about as long as a step of radau, which other lanes may wait for.
#define MAP_RUN 8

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

INLINE Movers load_particle(Particle stored, int body, global const double* radius) {
  const Movers particle = {
      .path = {{stored.x.xyz, stored.v.xyz, stored.x_low.xyz, stored.v_low.xyz}},
      .radius = MERGE || HALT ? radius[body] : 0,
      .body = body,
      .flags = stored.v.w};
  return particle;
}

INLINE Particle to_store(const Movers* particle, double offset, int index) {
  const Path* path = particle->path;
  const Particle stored = {(double4)(path->x, offset), (double4)(path->v, particle->flags),
                           (double4)(path->x_low, index),
                           (double4)(path->v_low, particle->elapsed)};
  return stored;
}

// Follows the map from the row `index` up to `end`, or to one that radau must cross, and returns
// the row that it has reached.
INLINE int follow_rows(Movers* particle, double* offset, World world, global char* table,
                       int member_count, int index, int end) {
  for (; index < end && !(particle->flags & (CROSSING | ABSORBED)); ++index) {
    particle->row = table_row(table, member_count, index);
    if (is_mapped(particle->row) && !follow_map(particle, offset, world)) continue;
    particle->flags |= CROSSING;
    break;
  }
  return index;
}

// `stragglers` is a count, and then the numbers of as many particles.
#define TABLE_PARAMETERS                                                                          \
  Rules rules, global const Potential *potentials, global Log *log, global char *table, int rows, \
      global const int *members, int member_count, global const double *radius, int first,        \
      int end, global Particle *particles, global int *stragglers

// Takes particles from the first row for as long as the map can, and lists those that it leaves.
// Without radau in it, this needs half the registers, and no lane waits for another's encounter.
kernel void map_particles(TABLE_PARAMETERS) {
  const int i = first + get_global_id(0);
  if (i >= end) return;
  const World world = {rules, potentials, log};
  Movers particle = load_particle(particles[i], members[member_count + i], radius);
  double offset = particles[i].x.w;
  const int index = follow_rows(&particle, &offset, world, table, member_count, 0, rows);
  particles[i] = to_store(&particle, offset, index);
  if ((particle.flags & (CROSSING | ABSORBED)) == CROSSING)
    stragglers[1 + atomic_inc(stragglers)] = i;
}

// Takes the stragglers on, or without a map all particles: from the first row, or else from where
// the last launch left each. They are dealt out to `spread` work-groups before any gets a second.
kernel void advance_particles(TABLE_PARAMETERS, int resumed, int spread) {
  const int count = MAPPING ? stragglers[0] : end - first;
  const int groups = max(spread, (count - 1) / (int)get_local_size(0) + 1);
  const int entry = get_local_id(0) * groups + get_group_id(0);
  if (get_group_id(0) >= groups || entry >= count) return;
  const int i = MAPPING ? stragglers[1 + entry] : first + entry;
  const World world = {rules, potentials, log};
  const Particle stored = particles[i];
  Movers particle = load_particle(stored, members[member_count + i], radius);
  particle.elapsed = MAPPING || resumed ? stored.v_low.w : 0;
  double offset = stored.x.w;
  int index = MAPPING || resumed ? stored.x_low.w : 0;
  for (int steps = 0; index < rows && !(particle.flags & ABSORBED);) {
    if (steps >= STEPS_A_LAUNCH) {
      atom_inc(&log->unfinished_particles);
      break;
    }
    index = follow_rows(&particle, &offset, world, table, member_count, index,
                        min(rows, index + MAP_RUN));
    if (!(particle.flags & CROSSING)) continue;
    particle.row = table_row(table, member_count, index);
    steps += cross_row(&particle, world);
    if (particle.elapsed < particle.row->length) continue;
    particle.elapsed = 0;
    particle.flags &= ~CROSSING;
    ++index;
  }
  particles[i] = to_store(&particle, offset, index);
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
