// The colours of densities, types and bodies.
#ifndef ORRERY_CLIENT_RENDER_COLOURS_H_
#define ORRERY_CLIENT_RENDER_COLOURS_H_

#include <cstdint>
#include <vector>

#include "client/render/image.h"

namespace orrery::render {

// Evenly spaced colours, each lighter than the one before, from the background up.
struct ColourMap {
  std::vector<Colour> stops;

  // `level` is cut to 0 to 1, and NaN is 0.
  Colour At(double level) const;
};

enum class Palette { kEmber, kIce, kGrey, kTypes };

// With kTypes, it follows GADGET's six: gas, halo, disc, bulge, stars and the rest.
ColourMap MapOf(Palette palette, int32_t type = 0);

// Neighbours differ clearly.
Colour BodyColour(int64_t body);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_COLOURS_H_
