// The sampling is that of Aarseth, Henon and Wielen 1974, A&A 37, 183, put so that it needs only
// + - * / and sqrt.
#include "models/draw.cl"

// The rest of the mass lies beyond 39 scale radii, and is left out.
#define MASS_FRACTION 0.999

// The mass within r is s^3, with s = r / sqrt(1 + r^2); and the largest of three uniform numbers
// is distributed as a cube root is.
INLINE double draw_radius(Random* random) {
  while (true) {
    double s = 0;
    for (int k = 0; k < 3; ++k) s = fmax(s, uniform(random));
    if (s * s * s < MASS_FRACTION) return s / sqrt(1 - s * s);
  }
}

// The share q of the escape speed has the density q^2 (1 - q^2)^(7/2), which stays under 0.1.
INLINE double draw_speed(double radius, Random* random) {
  while (true) {
    const double q = uniform(random), rest = 1 - q * q;
    if (0.1 * uniform(random) < q * q * rest * rest * rest * sqrt(rest)) {
      return q * sqrt(2 / sqrt(1 + radius * radius));
    }
  }
}

INLINE Drawn draw_body(Random* random, global const double4* table, int rows) {
  Drawn body;
  body.radius = draw_radius(random);
  const double speed = draw_speed(body.radius, random);
  body.x = body.radius * direction(random);
  body.v = speed * direction(random);
  return body;
}
