// Surface density from points, smoothed as much as each place needs.
#ifndef ORRERY_CLIENT_RENDER_DENSITY_H_
#define ORRERY_CLIENT_RENDER_DENSITY_H_

#include <span>
#include <vector>

#include "client/render/image.h"

namespace orrery::render {

struct Speck {
  Point at;  // In pixels; it may lie outside the picture.
  double weight = 0;
};

// The weight in each pixel, top row first. Each speck is spread over a bell that covers about
// `neighbours` others, so the noise is alike in cores and outskirts; with 0, over the next pixels.
// Weight is conserved, and the cost is linear in specks and in pixels.
std::vector<double> SurfaceDensity(std::span<const Speck> specks, int width, int height,
                                   double neighbours);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_DENSITY_H_
