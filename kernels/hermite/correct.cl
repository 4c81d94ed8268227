// The end of a body's step, and the choice of its next (Makino and Aarseth 1992).
#ifndef HERMITE_CORRECT_CL
#define HERMITE_CORRECT_CL

#include "hermite/pairs.cl"

// What the external potentials add to a Sum: the squared rate at which their pull changes on the
// body, and their tide.
typedef struct {
  double rate2, tide;
} Outer;

// The jerk is a central difference along the path, good to 1e-10.
SELDOM Outer add_external(global const Potential* potentials, int count, double length,
                          double speed, Phase at, Sum* sum) {
  const double3 x = length * at.x, v = speed * at.v;
  const double unit = length / speed, rate2 = external_rate2(potentials, count, x, v);
  const double dt = rate2 > 0 ? 0x1p-17 / sqrt(rate2) : unit;
#pragma unroll 1
  for (int side = -1; side <= 1; ++side) {
    const double3 a = unit / speed * external_field(potentials, count, plus(x, side * dt, v)).xyz;
    sum->a += side == 0 ? a : (double3)0;
    sum->jerk += side * unit / (2 * dt) * a;
  }
  return (Outer){rate2 * unit * unit, external_rate2(potentials, count, x, 0) * unit * unit};
}

// A single body or a pair, at the block's time.
typedef struct {
  Phase centre;
  Sum sum;
  Outer outer;
  Phase push;  // The rest is for pairs.
  Orbit orbit;
  double tau;
} Step;

INLINE Step take_step(const System* s, Block block, int slot) {
  const int partner = TAG(s, PARTNER, slot);
  Step step = {.outer = {0, 0}};
#pragma unroll 1
  for (int k = 0; k < (partner == NOBODY ? 1 : 2); ++k) {
    const int member = k ? partner : slot;
    Sum sum = swept_sum(s, block, member);
    if (s->is.potentials > 0) {
      const Outer outer = add_external(s->potentials, s->is.potentials, s->is.length, s->is.speed,
                                       predicted(s, member, block.time), &sum);
      step.outer = (Outer){fmax(step.outer.rate2, outer.rate2), fmax(step.outer.tide, outer.tide)};
    }
    if (k == 0) {
      step.sum = sum;
      continue;
    }
    step.push = (Phase){sum.a - step.sum.a, sum.jerk - step.sum.jerk};
    step.sum.a = plus(step.sum.a, -lever(s, slot), step.push.x);
    step.sum.jerk = plus(step.sum.jerk, -lever(s, slot), step.push.v);
    step.sum.tide = fmax(step.sum.tide, sum.tide);
    step.sum.nearest2 = fmin(step.sum.nearest2, sum.nearest2);
    step.sum.strength = fmax(step.sum.strength, sum.strength);
  }

  const double dt = since_step(s, slot, block.time);
  const double3 v = get3(s, V, slot), a = get3(s, A, slot);
  step.centre.v =
      plus(v, dt / 2, plus(a + step.sum.a, dt / 6, get3(s, JERK, slot) - step.sum.jerk));
  step.centre.x = plus(get3(s, X, slot), dt / 2, plus(v + step.centre.v, dt / 6, a - step.sum.a));
  if (partner == NOBODY) return step;
  global const Pair* pair = s->pairs + slot;
  step.orbit = (Orbit){pair->u, pair->w, pair->h};
  if (TAG(s, MODE, slot) == PERTURBED) {
    const double eta = pair_eta(s, pair->h);
    step.orbit = rectified(correct_orbit(pair, dt, step.push.x, step.push.v, eta, &step.tau),
                           pair_gm(s, slot));
  }
  return step;
}

// The pull of the sources if they did not cancel, at least.
INLINE double gross_pull(Sum sum) { return sum.tide * sqrt(sum.nearest2); }

// With no higher derivatives yet. The tide bounds it where the acceleration or the jerk vanishes.
INLINE double first_step(const System* s, const Step* step) {
  const double pull = sqrt(norm2(step->sum.a)) + gross_pull(step->sum);
  const double rate2 =
      step->sum.tide + step->outer.rate2 + (pull == 0 ? 0 : norm2(step->sum.jerk) / (pull * pull));
  return sqrt(s->is.eta / rate2) / 16;
}

// Aarseth's criterion.
INLINE double next_step(const System* s, const Step* step, double dt, double3 snap,
                        double3 crackle) {
  const double gross = gross_pull(step->sum);
  // Where pulls cancel, what is left is rounding, and it must not drive the step to nothing.
  const double a = sqrt(norm2(step->sum.a)) + 0.01 * gross, j = sqrt(norm2(step->sum.jerk));
  const double a2 = sqrt(norm2(snap)), a3 = sqrt(norm2(crackle));
  const double rounding = (REAL_BITS == 32 ? 0x1p-19 : 0x1p-48) * (a + gross);
  // Errors go as eta^2 times the energy at stake, which in a tight group is far above the typical.
  const double stake = step->sum.strength * step->sum.nearest2 / s->is.depth;
  // Such a group also goes round more often.
  const double eta = s->is.eta / sqrt(fmin(1 + stake + stake * stake / 8, MOST_CARE));
  double own = sqrt(eta * (a * a2 + j * j) / (j * a3 + a2 * a2));
  if (own < dt / 64) own = dt / 64;  // It is 0 where a pull has just ceased.
  if ((a2 + a3 * dt) * dt * dt <= rounding) own = 2 * dt;
  const double outer = 2 * sqrt(s->is.eta / step->outer.rate2);
  return outer < own ? outer : own;  // Keeps a NaN.
}

INLINE bool follows(const System* s, int slot) {
  return TAG(s, PARTNER, slot) != NOBODY && TAG(s, PARTNER, slot) < slot;
}

// Makes a step the state of a single body, or of the pair that `slot` leads.
INLINE void keep_step(const System* s, Block block, int slot, const Step* step) {
  const int partner = TAG(s, PARTNER, slot);
  const double dt = since_step(s, slot, block.time);
  double3 snap = 0;
  double next;
  if (dt == 0) {
    next = first_step(s, step);
  } else {
    const double per = 1 / dt;
    const double3 slope = (step->sum.a - get3(s, A, slot)) * per, jerk = get3(s, JERK, slot);
    snap = (2 * jerk + 4 * step->sum.jerk - 6 * slope) * per;
    next = next_step(s, step, dt, snap, (jerk + step->sum.jerk - 2 * slope) * (6 * per * per));
  }
  int level = max(max(block.level, TAG(s, LEVEL, slot) - 1), level_within(s, slot, next));
  if (TAG(s, MODE, slot) == PERTURBED) {
    const double eta = pair_eta(s, step->orbit.h);
    next = begin_orbit(s->pairs + slot, step->orbit, step->push.x, step->push.v, step->tau, eta);
    level = max(level, level_within(s, slot, next));
  } else if (partner != NOBODY) {
    s->pairs[slot].age += dt;
  }
  TAG(s, WISH, slot) = partner == NOBODY
                           ? single_wish(s, slot, step->sum, step->outer.tide)
                           : pair_wish(s, slot, step->orbit, step->sum, step->outer.tide);
  if (partner != NOBODY) TAG(s, WISH, partner) = NOBODY;
#pragma unroll 1
  for (int k = 0; k < (partner == NOBODY ? 1 : 2); ++k) {
    const int member = k ? partner : slot;
    set_motion(s, member, step->centre, step->sum.a, step->sum.jerk, snap);
    ROW(s, LAST, member) = block.level == 0 ? 0 : block.time;
    TAG(s, LEVEL, member) = level;
  }
}

// The share of work-item `item` among `items`.
INLINE void correct_block(const System* s, Block block, int item, int items) {
  for (int rank = item; rank < block.count; rank += items) {
    const int slot = TAG(s, ORDER, rank);
    if (follows(s, slot)) continue;
    const Step step = take_step(s, block, slot);
    keep_step(s, block, slot, &step);
  }
}

#endif
