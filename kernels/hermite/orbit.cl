// A pair's relative motion in the variables of Kustaanheimo and Stiefel. With x = L(u) u,
// dt = r dtau, the energy h a unit of reduced mass and the perturbation P,
//
//   u'' = h0 u / 2 + f,   f = (h - h0) u / 2 + r L^T P / 2,   h' = g = 2 u' . L^T P,
//
// which is regular at r = 0. The oscillator is summed to rounding, and only f and g get Hermite's
// cubics, so that errors are in proportion to the perturbation (Mikkola and Aarseth 1998).
#ifndef HERMITE_ORBIT_CL
#define HERMITE_ORBIT_CL

#include "hermite/system.cl"

typedef struct {
  double4 u, w;  // w = u'.
  double h;
} Orbit;

// The terms of f and g in tau^2 and tau^3.
typedef struct {
  double4 f2, f3;
  double g2, g3;
} Bend;

INLINE double inner4(double4 a, double4 b) { return fma(a.w, b.w, inner(a.xyz, b.xyz)); }

// L(u) w, and L(u)^T p.
INLINE double3 project(double4 u, double4 w) {
  return (double3)(inner4((double4)(u.x, -u.y, -u.z, u.w), w),
                   inner4((double4)(u.y, u.x, -u.w, -u.z), w), inner4(u.zwxy, w));
}
INLINE double4 lift(double4 u, double3 p) {
  return p.x * (double4)(u.x, -u.y, -u.z, u.w) + p.y * (double4)(u.y, u.x, -u.w, -u.z) +
         p.z * u.zwxy;
}

INLINE Phase to_phase(Orbit o) {
  return (Phase){project(o.u, o.u), 2 / inner4(o.u, o.u) * project(o.u, o.w)};
}

INLINE Orbit to_orbit(Phase p, double gm) {
  const double r = sqrt(norm2(p.x)), big = sqrt((r + fabs(p.x.x)) / 2);
  const double2 small = p.x.yz / (2 * big);
  const double4 u = p.x.x >= 0 ? (double4)(big, small, 0) : (double4)(small.x, big, 0, small.y);
  return (Orbit){u, lift(u, p.v) / 2, norm2(p.v) / 2 - gm / r};
}

// Restores 2 w^2 - h r = gm, whose error would show as one of energy, magnified at pericentre.
INLINE Orbit rectified(Orbit o, double gm) {
  const double r = inner4(o.u, o.u), w2 = 2 * inner4(o.w, o.w);
  const double factor = sqrt(o.h < 0 ? gm / (w2 - o.h * r) : (gm + o.h * r) / w2);
  return (Orbit){o.h < 0 ? factor * o.u : o.u, factor * o.w, o.h};
}

// f and g with their rates, for h0 = h.
typedef struct {
  double4 f, df;
  double g, dg;
} Forcing;

INLINE Forcing forcing(Orbit o, double3 push, double3 push_rate) {
  const double r = inner4(o.u, o.u);
  const double4 q = lift(o.u, push), dq = lift(o.w, push) + r * lift(o.u, push_rate);
  const double4 f = r / 2 * q;
  const double g = 2 * inner4(o.w, q);
  return (Forcing){f, g / 2 * o.u + inner4(o.u, o.w) * q + r / 2 * dq, g,
                   2 * (inner4(o.h / 2 * o.u + f, q) + inner4(o.w, dq))};
}

// The Taylor series of u.
INLINE void expand(global const Pair* pair, Bend bend, double4* c) {
  const double4 f[4] = {pair->f, pair->df, bend.f2, bend.f3};
  c[0] = pair->u;
  c[1] = pair->w;
#pragma unroll
  for (int k = 0; k + 2 < TERMS; ++k) {
    const double share = 1.0 / ((k + 1) * (k + 2));
    c[k + 2] = pair->h / 2 * share * c[k];
    if (k < 4) c[k + 2] += share * f[k];
  }
}

// That of t / tau.
INLINE void expand_clock(const double4* c, double* clock) {
#pragma unroll
  for (int k = 0; k < TERMS; ++k) {
    double4 sum = k % 2 ? (double4)0 : c[k / 2] * c[k / 2] / 2;
#pragma unroll
    for (int i = 0; 2 * i < k; ++i) sum = fma(c[i], c[k - i], sum);
    clock[k] = ((sum.x + sum.z) + (sum.y + sum.w)) * (2.0 / (k + 1));
  }
}

// t and r at tau.
INLINE double2 read_clock(const double* clock, double tau) {
  double2 sum = 0;
#pragma unroll
  for (int k = TERMS - 1; k >= 0; --k) sum = fma(sum, (double2)tau, clock[k] * (double2)(1, k + 1));
  return (double2)(sum.x * tau, sum.y);
}

// One turn of Newton's method for a rising function, or of bisection if that leaves the bracket.
// Returns whether the root has been found.
INLINE bool refine(double* root, double2* bracket, double excess, double slope) {
  if (excess == 0) return true;
  *bracket = excess < 0 ? (double2)(*root, bracket->y) : (double2)(bracket->x, *root);
  const double change = excess / slope, next = *root - change;
  const bool inside = next >= bracket->x && next <= bracket->y;
  *root = inside ? next : (bracket->x + bracket->y) / 2;
  return inside && fabs(change) <= 1e-9 * next;
}

INLINE double solve_clock(const double* clock, double dt, double tau, double limit) {
  double2 bracket = (double2)(0, 2 * limit);
  for (int turn = 0; turn < 64; ++turn) {
    const double2 at = read_clock(clock, tau);
    if (refine(&tau, &bracket, at.x - dt, at.y)) break;
  }
  return tau;
}

INLINE Orbit sum_series(global const Pair* pair, Bend bend, const double4* c, double tau) {
  double4 u = c[TERMS - 1], w = 0;
#pragma unroll
  for (int k = TERMS - 2; k >= 0; --k) {
    w = fma(w, (double4)tau, u);
    u = fma(u, (double4)tau, c[k]);
  }
  const double gain = pair->g + tau * (pair->dg / 2 + tau * (bend.g2 / 3 + tau * bend.g3 / 4));
  return (Orbit){u, w, fma(tau, gain, pair->h)};
}

SELDOM Orbit predict_orbit(global const Pair* pair, double dt, double* tau) {
  const Bend straight = {(double4)0, (double4)0, 0, 0};
  double4 c[TERMS];
  double clock[TERMS];
#pragma unroll
  for (int k = 0; k < TERMS; ++k) clock[k] = pair->clock[k];
  *tau = solve_clock(clock, dt, fmin(dt / clock[0], pair->limit), pair->limit);
  expand(pair, straight, c);
  return sum_series(pair, straight, c, *tau);
}

// The orbit after `dt`, given the perturbation there. `next` is the longest tau to follow.
SELDOM Orbit correct_orbit(global const Pair* pair, double dt, double3 push, double3 push_rate,
                           double eta, double* next) {
  double tau;
  const Orbit guess = predict_orbit(pair, dt, &tau);
  if (dt == 0) return guess;
  Forcing end = forcing(guess, push, push_rate);
  const double gain = tau / 2 * (pair->g + end.g + tau / 6 * (pair->dg - end.dg));
  end.f += gain / 2 * guess.u;
  end.df += gain / 2 * guess.w;
  const double per = 1 / tau, dg = (end.g - pair->g) * per;
  const double4 df = (end.f - pair->f) * per;
  const Bend bend = {
      (3 * df - 2 * pair->df - end.df) * per, (pair->df + end.df - 2 * df) * (per * per),
      (3 * dg - 2 * pair->dg - end.dg) * per, (pair->dg + end.dg - 2 * dg) * (per * per)};
  double4 c[TERMS];
  double clock[TERMS];
  expand(pair, bend, c);
  expand_clock(c, clock);
  const Orbit o = sum_series(pair, bend, c, solve_clock(clock, dt, tau, pair->limit));

  // The last term of f may move u by a share that goes as eta^(5/2).
  const double size2 = inner4(o.u, o.u) + tau * tau * inner4(o.w, o.w);
  *next = fmin(4 * tau, sqrt(eta) * pow(3e-4 * size2 / inner4(bend.f3, bend.f3), 0.1));
  return o;
}

// A tau that is short enough to start on.
INLINE double first_tau(Orbit o, double eta) {
  return sqrt(eta / (fabs(o.h) / 2 + inner4(o.w, o.w) / inner4(o.u, o.u))) / 4;
}

// Readies a perturbed pair for a step of at most `tau`, and returns how long that lasts.
SELDOM double begin_orbit(global Pair* pair, Orbit o, double3 push, double3 push_rate, double tau,
                          double eta) {
  const Forcing start = forcing(o, push, push_rate);
  pair->u = o.u, pair->w = o.w, pair->h = o.h;
  pair->f = start.f, pair->df = start.df, pair->g = start.g, pair->dg = start.dg;
  pair->push = push, pair->push_rate = push_rate;
  pair->limit = fmin(tau, fmin(0.3, 4 * sqrt(eta)) / sqrt(fabs(o.h) / 2));
  double4 c[TERMS];
  double clock[TERMS];
  expand(pair, (Bend){(double4)0, (double4)0, 0, 0}, c);
  expand_clock(c, clock);
#pragma unroll
  for (int k = 0; k < TERMS; ++k) pair->clock[k] = clock[k];
  return read_clock(clock, pair->limit).x;
}

// The rest is for bound orbits. The mean motion:
INLINE double frequency(double h, double gm) { return -2 * h * sqrt(-2 * h) / gm; }

// e cos E and e sin E, at the eccentric anomaly E.
INLINE double2 anomaly(Orbit o, double gm) {
  return (double2)(1 + 2 * o.h * inner4(o.u, o.u) / gm, 2 * inner4(o.u, o.w) * sqrt(-2 * o.h) / gm);
}

INLINE double apocentre(Orbit o, double gm) {
  const double2 e = anomaly(o, gm);
  return gm / (-2 * o.h) * (1 + sqrt(e.x * e.x + e.y * e.y));
}

// An isolated pair's orbit, `dt` after its centre's latest step.
SELDOM Orbit kepler_orbit(global const Pair* pair, double gm, double dt) {
  const Orbit o = {pair->u, pair->w, pair->h};
  const double2 e = anomaly(o, gm);
  const double turns = (pair->age + dt) * frequency(o.h, gm) / (2 * M_PI);
  const double mean = 2 * M_PI * (turns - floor(turns));
  double2 bracket = (double2)(0, 2 * M_PI);
  double angle = mean, c, s;
  bool found = false;
  for (int turn = 0; turn < 64; ++turn) {
    s = sin(angle / 2), c = cos(angle / 2);
    if (found) break;
    const double sine = 2 * s * c, versine = 2 * s * s;
    found = refine(&angle, &bracket, angle - e.x * sine + e.y * versine - mean,
                   1 - e.x + e.x * versine + e.y * sine);
  }
  const double omega = sqrt(-o.h / 2);
  return (Orbit){c * o.u + s / omega * o.w, c * o.w - s * omega * o.u, o.h};
}

#endif
