// A disc of density exp(-R / length) sech^2(z / height), which turns about +z. The table, of
// DiscRow in galaxy.cc, is even in R from 0 to the disc's edge.
// Positions are in units of the length.
//
// Defines: EDGE_LENGTHS.
#include "models/draw.cl"

INLINE Drawn draw_body(Random* random, global const double4* table, int rows) {
  // R / length is the sum of two exponential deviates.
  double lengths;
  do {
    const double first = 1 - uniform(random);
    lengths = -logarithm(first * (1 - uniform(random)));
  } while (lengths >= EDGE_LENGTHS);
  const double place = lengths / EDGE_LENGTHS * (rows - 1);
  const int row = min((int)place, rows - 2);
  const double4 here = between(table + row, place - row);

  double below;
  do {
    below = uniform(random);
  } while (below == 0);
  const double z = here.w / 2 * logarithm(below / (1 - below));
  const double3 point = in_circle(random), deviates = normal_vector(random);
  const double2 out = point.xy / sqrt(point.z), along = (double2)(-out.y, out.x);

  Drawn body;
  body.radius = lengths;
  body.x = (double3)(lengths * out, z);
  body.v = (double3)(here.y * deviates.x * out + (here.x + here.z * deviates.y) * along,
                     here.y * deviates.z);
  return body;
}
