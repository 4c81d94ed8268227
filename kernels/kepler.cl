// Two-body motion of any eccentricity, in the universal variable X, with dX = dt / r (Stumpff 1959;
// Danby 1992, chapter 6).
#ifndef KEPLER_CL
#define KEPLER_CL

#include "portable.cl"

typedef struct {
  double3 x, v;
} Phase;

// G[n] = X^n c[n](beta X^2), with Stumpff's functions c, for n from 0 to 3.
INLINE double4 stiefel(double beta, double anomaly) {
  double z = beta * anomaly * anomaly;
  int quarterings = 0;
  for (; fabs(z) > 0.25 && quarterings < 64; ++quarterings) z *= 0.25;
  double c2 = 1.0 / 20922789888000, c3 = 1.0 / 355687428096000, factorial = 20922789888000;
#pragma unroll
  for (int n = 14; n >= 2; n -= 2) {
    factorial /= (n + 2) * (n + 1);
    c2 = fma(-z, c2, 1 / factorial);
    c3 = fma(-z, c3, 1 / (factorial * (n + 1)));
  }
  for (; quarterings > 0; --quarterings, z *= 4) {
    const double c1 = fma(-z, c3, 1.0);
    c3 = fma(fma(-z, c2, 1.0), c3, c2) / 4;
    c2 = c1 * c1 / 2;
  }
  const double g2 = anomaly * anomaly * c2, g3 = anomaly * anomaly * anomaly * c3;
  return (double4)(fma(-beta, g2, 1.0), fma(-beta, g3, anomaly), g2, g3);
}

// The same a little further on, by the addition theorems.
INLINE double4 stiefel_nearby(double4 g, double beta, double change) {
  const double square = change * change;
  const double d2 = square * fma(beta * square, -1.0 / 24, 0.5);
  const double d1 = change * fma(beta * square, -1.0 / 6, 1.0);
  const double g2 = g.z + fma(g.y, d1, g.x * d2);
  return (double4)(fma(-beta, g2, 1.0), g.y + fma(g.x, d1, -beta * g.y * d2), g2, 0);
}

// Moves a body about a mass at the origin, forwards or backwards.
INLINE Phase kepler(Phase body, double gm, double time) {
  const double r0 = sqrt(norm2(body.x)), per_r0 = 1 / r0, eta = inner(body.x, body.v);
  const double beta = fma(2 * gm, per_r0, -norm2(body.v)), zeta = fma(-beta, r0, gm);
  if (beta > 0 && beta * beta * beta * time * time > 40 * gm * gm) {
    const double period = 2 * M_PI * gm / (beta * sqrt(beta));
    time = fma(-rint(time / period), period, time);
  }

  // Kepler's equation is r0 X + eta G2 + zeta G3 = time, and its left side only rises. Where its
  // series cannot be trusted, the root is bracketed and halved.
  const double first = time * per_r0, a0 = eta * per_r0 * first / 2;
  const double bend = a0 * (2 * a0 - 1) - zeta * per_r0 * first * first * (1.0 / 6);
  double anomaly = fabs(bend) < 0.5 ? fma(first, bend, first) : first;
  double near = 0, far = copysign((double)INFINITY, time);
  double4 g;
  for (int turn = 0; turn < 256; ++turn) {
    g = stiefel(beta, anomaly);
    const double excess = fma(r0, anomaly, -time) + fma(eta, g.z, zeta * g.w);
    const double per_r = 1 / (r0 + fma(eta, g.y, zeta * g.z)), newton = -excess * per_r;
    const double a = fma(eta, g.x, zeta * g.y) * per_r * newton / 2;
    const double b = fma(zeta, g.x, -eta * beta * g.y) * per_r * newton * newton * (1.0 / 6);
    const double change = fma(newton, a * (2 * a - 1) - b, newton);
    const double doubt = 4 * a * a + 6 * fabs(b) + fabs(beta) * newton * newton;
    if (doubt < 1e-8) {
      g = stiefel_nearby(g, beta, change);
      break;
    }
    if (excess * time < 0) {
      near = anomaly;
    } else {
      far = anomaly;
    }
    const double next = anomaly + change;
    const bool trusted = doubt < 0.25 && (next - near) * (far - next) > 0;
    anomaly = trusted ? next : isinf(far) ? 2 * anomaly : (near + far) / 2;
  }

  // Gauss's f and g, less their leading ones. They keep the orbit even if X is a little off.
  const double per_r = 1 / (r0 + fma(eta, g.y, zeta * g.z));
  const Phase moved = {
      body.x + plus(-gm * g.z * per_r0 * body.x, fma(r0, g.y, eta * g.z), body.v),
      body.v + plus(-gm * g.z * per_r * body.v, -gm * g.y * per_r0 * per_r, body.x)};
  return moved;
}

#endif
