// The mean exponential growth of nearby orbits (Cincotta and Simo 2000, A&AS 147, 205): the time
// average of Y = (2 / t) times the integral of t d(ln gap). The gap is that to a copy of the system
// which takes the same steps, and is kept small enough to grow as a variation does.
#include "planets/system.cl"

// Relative to the system's size. Shrinking the gap would bury a regular orbit's slow shear under
// rounding, so the first gap is so small that only chaos takes it to the largest.
#define FRESH_GAP 1e-8
#define LARGEST_GAP 1e-2

INLINE Phase copy_gap(OWN const System* system, int i) {
  OWN const Path *own = system->path + i, *copy = system->path + COUNT + i;
  return system->map.active ? phase(copy->x - own->x, copy->v - own->v)
                            : relative_phase(system, i, COUNT + i);
}

INLINE void place_copy(OWN System* system, int i, Phase gap) {
  OWN Path *own = system->path + i, *copy = system->path + COUNT + i;
  if (system->map.active) {
    copy->x = own->x + gap.x;
    copy->v = own->v + gap.v;
    return;
  }
  const Exact x = exact_sum(own->x, own->x_low + gap.x), v = exact_sum(own->v, own->v_low + gap.v);
  copy->x = x.high;
  copy->x_low = x.low;
  copy->v = v.high;
  copy->v_low = v.low;
}

INLINE Phase orbit_of(OWN const System* system, int i) {
  return system->map.active ? phase(system->path[i].x, system->path[i].v)
                            : relative_phase(system, 0, i);
}

// Once the members are in the coordinates of their first step.
INLINE void start_megno(OWN System* system, Rules rules) {
  double length2 = 0, speed2 = 0, gm = 0;
  FOR_MEMBERS(i) {
    const Phase own = orbit_of(system, i);
    if (i > 0) length2 += norm2(own.x);
    if (i > 0) speed2 += norm2(own.v);
    gm += system->member[i].gm;
  }
  const double length = sqrt(length2), speed = sqrt(speed2 + gm / length);
  const Megno megno = {1 / length2, 1 / (speed * speed), rules.start, NAN};
  system->megno = megno;
  const double radians = (rules.end - rules.start) * speed / length;
  const double first_gap = fmax(1e-12, fmin(FRESH_GAP, 1e-4 / radians));
  // The copy is mostly a scaled one, which falls behind evenly on any regular orbit, so that the
  // mean soon settles at 2. Chaos grows from the rest, in a direction that no symmetry shares.
  double3 direction = (double3)(0.061, -0.037, 0.023);
  FOR_MEMBERS(i) {
    direction = (double3)(-direction.y, direction.z, direction.x + 0.17 * direction.y);
    const double size = i > 0 ? first_gap : 0;
    const Phase own = orbit_of(system, i);
    place_copy(system, i,
               phase(size * plus(own.x, length, direction),
                     size * plus(-own.v / 2, speed, direction.zxy)));
  }
}

INLINE void sample_megno(OWN System* system, Rules rules, double time) {
  OWN Megno* megno = &system->megno;
  // Jacobi coordinates are relative already; the first one is not used.
  const Phase first = system->map.active ? phase(0, 0) : copy_gap(system, 0);
  double gap2 = 0;
  FOR_MEMBERS(i) {
    const Phase gap = minus(copy_gap(system, i), first);
    if (i > 0) gap2 += norm2(gap.x) * megno->per_length2 + norm2(gap.v) * megno->per_speed2;
  }
  const double log_gap = logarithm(gap2) / 2, age = time - rules.start;
  if (!isnan(megno->log_gap)) {
    megno->growth += (age + (megno->time - rules.start)) * (log_gap - megno->log_gap);
  }
  if (age > 0) megno->sum += megno->growth / age * (time - megno->time);
  megno->time = time;
  megno->log_gap = log_gap;
  if (gap2 < LARGEST_GAP * LARGEST_GAP) return;
  const double shrink = FRESH_GAP / sqrt(gap2);
  FOR_MEMBERS(i) {
    const Phase gap = copy_gap(system, i);
    place_copy(system, i, phase(shrink * gap.x, shrink * gap.v));
  }
  megno->log_gap = logarithm(FRESH_GAP);
}

INLINE double mean_megno(OWN const System* system, Rules rules) {
  const double age = system->megno.time - rules.start;
  return age > 0 ? system->megno.sum / age : NAN;
}
