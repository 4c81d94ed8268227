// When pairs form, split, and count as isolated. A body's step leaves a wish, and `regroup` grants
// it once the whole block has stepped. No change needs a new sweep.
#ifndef HERMITE_PAIRS_CL
#define HERMITE_PAIRS_CL

#include "hermite/sweep.cl"

// A pair forms below the first value, and splits above the second. The tide is relative to the
// pair's own m / r^3, and its energy to m / r.
#define FORMING_TIDE 0.03
#define SPLITTING_TIDE 0.12
#define FORMING_ENERGY 3
#define SPLITTING_ENERGY 7

#define MOST_CARE 1024.0  // Errors in a tight group are cut by up to so many times.
#define VERY_HARD 32      // A pair's h over the typical potential: about 50 kT.

// How many times smaller a pair's relative errors must be. Each entry to isolation and each exit
// drops the tide's energy, and these do not cancel. A companion that comes and goes repeats them at
// a rate that goes as h^(3/2), so that the cluster's energy drifts as h^(5/2) threshold^(3/2).
INLINE double care(const System* s, double h) {
  const double hardness = h / (VERY_HARD * s->is.depth);
  return fmin(1 + hardness * hardness, MOST_CARE);
}

INLINE double pair_eta(const System* s, double h) { return s->is.eta / sqrt(care(s, h)); }

// For a single body. `outer_tide` is that of the external potentials.
INLINE int single_wish(const System* s, int slot, Sum sum, double outer_tide) {
  if (sum.neighbour == NOBODY || slot >= s->is.massive || s->is.softening2 > 0) return NOBODY;
  const double gm = ROW(s, GM, sum.neighbour);
  const double others = sum.tide + outer_tide - sum.strength * gm / (gm + ROW(s, GM, slot));
  return others < FORMING_TIDE * sum.strength ? sum.neighbour : NOBODY;
}

// `sum` has the larger of the members' tides and strengths.
INLINE int pair_wish(const System* s, int slot, Orbit o, Sum sum, double outer_tide) {
  const double gm = pair_gm(s, slot), r = inner4(o.u, o.u), tide = sum.tide + outer_tide;
  const bool isolated = TAG(s, MODE, slot) == ISOLATED;
  if (o.h < 0) {
    const double size = apocentre(o, gm) * (isolated ? 1 : 1.2), margin = s->is.margin * size;
    const bool alone = care(s, o.h) * tide * size * size * size < s->is.isolation * gm &&
                       sum.nearest2 > margin * margin &&
                       frequency(o.h, gm) * longest_step(s) > 0.1;  // Slower ones gain nothing.
    if (isolated) return alone ? NOBODY : PERTURB;
    if (alone) return ISOLATE;
  }
  // A member that is nearer to another body must be free to pair with that.
  const double own = gm / (r * r * r);
  return tide > SPLITTING_TIDE * own || sum.strength > 2 * own || o.h * r > SPLITTING_ENERGY * gm
             ? SPLIT
             : NOBODY;
}

INLINE void set_mode(const System* s, int2 both, int mode, double reach) {
  TAG(s, MODE, both.x) = TAG(s, MODE, both.y) = mode;
  ROW(s, REACH, both.x) = ROW(s, REACH, both.y) = fmax(reach, s->is.reach);
}

INLINE void shorten_steps(const System* s, int2 both, double dt) {
  TAG(s, LEVEL, both.x) = TAG(s, LEVEL, both.y) =
      max(max(TAG(s, LEVEL, both.x), TAG(s, LEVEL, both.y)), level_within(s, both.x, dt));
}

INLINE Phase relative_rows(const System* s, int2 both, int row) {
  return (Phase){get3(s, row, both.y) - get3(s, row, both.x),
                 get3(s, row + 3, both.y) - get3(s, row + 3, both.x)};
}

INLINE Phase rows_of(const System* s, int slot, int row) {
  return (Phase){get3(s, row, slot), get3(s, row + 3, slot)};
}

// Puts both at their centre of mass. `push` is the perturbation and its rate.
INLINE bool join(const System* s, int2 both, Orbit* o, Phase* push) {
  const double gm = ROW(s, GM, both.x) + ROW(s, GM, both.y), share = ROW(s, GM, both.y) / gm;
  const Phase d = relative_rows(s, both, X), da = relative_rows(s, both, A);
  *o = to_orbit(d, gm);
  if (!(o->h * inner4(o->u, o->u) < FORMING_ENERGY * gm)) return false;
  const Sum mutual = exact_pull(d, gm, 0, 0, NOBODY);
  *push = (Phase){da.x + mutual.a, da.v + mutual.jerk};
  const Phase centre = {plus(get3(s, X, both.x), share, d.x), plus(get3(s, V, both.x), share, d.v)};
  const double3 a = plus(get3(s, A, both.x), share, da.x);
  const double3 jerk = plus(get3(s, JERK, both.x), share, da.v);
  set_motion(s, both.x, centre, a, jerk, 0);
  set_motion(s, both.y, centre, a, jerk, 0);
  TAG(s, PARTNER, both.x) = both.y;
  TAG(s, PARTNER, both.y) = both.x;
  return true;
}

INLINE void split_pair(const System* s, int2 both, Orbit o) {
  global const Pair* pair = s->pairs + both.x;
  const Phase d = to_phase(o), centre = rows_of(s, both.x, X), pull = rows_of(s, both.x, A);
  const Sum mutual = exact_pull(d, pair_gm(s, both.x), 0, 0, NOBODY);
  const Phase da = {pair->push - mutual.a, pair->push_rate - mutual.jerk};
  for (int k = 0; k < 2; ++k) {
    const int slot = k ? both.y : both.x;
    const Phase own = member_of(s, slot, pull, da);
    set_motion(s, slot, member_of(s, slot, centre, d), own.x, own.v, 0);
  }
  TAG(s, PARTNER, both.x) = TAG(s, PARTNER, both.y) = NOBODY;
  set_mode(s, both, SINGLE, 0);
  shorten_steps(s, both, sqrt(s->is.eta / (mutual.tide + norm2(d.v) / mutual.nearest2)) / 4);
}

// Only a leader acts, and it writes no wish, so all of a block's bodies can do this at once.
INLINE void regroup(const System* s, int slot) {
  const int wish = TAG(s, WISH, slot);
  if (wish == NOBODY || (wish >= 0 && (wish < slot || TAG(s, WISH, wish) != slot))) return;
  const int2 both = (int2)(slot, wish >= 0 ? wish : TAG(s, PARTNER, slot));
  global Pair* pair = s->pairs + slot;
  Orbit o = {pair->u, pair->w, pair->h};
  Phase push = {(double3)0, (double3)0};
  if (wish == SPLIT) {
    split_pair(s, both, o);
    return;
  }
  if (wish == ISOLATE) {
    pair->age = 0;
    pair->limit = s->is.margin * apocentre(o, pair_gm(s, slot));
    set_mode(s, both, ISOLATED, pair->limit);
    return;
  }
  if (wish == PERTURB) {
    o = kepler_orbit(pair, pair_gm(s, slot), 0);
  } else if (ROW(s, LAST, wish) != ROW(s, LAST, slot) || !join(s, both, &o, &push)) {
    return;
  }
  set_mode(s, both, PERTURBED, 0);
  const double eta = pair_eta(s, o.h);
  shorten_steps(s, both, begin_orbit(pair, o, push.x, push.v, first_tau(o, eta), eta));
}

#endif
