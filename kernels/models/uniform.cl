// A sphere of radius 1 or a cube of side 1, with Maxwell's velocities.
//
// Defines: CUBE.
#include "models/draw.cl"

INLINE Drawn draw_body(Random* random, global const double4* table, int rows) {
  Drawn body;
  do {
    body.x.x = uniform(random) - 0.5;
    body.x.y = uniform(random) - 0.5;
    body.x.z = uniform(random) - 0.5;
    if (!CUBE) body.x *= 2;
    body.radius = sqrt(square(body.x));
  } while (body.radius >= 1);
  body.v = normal_vector(random);
  return body;
}
