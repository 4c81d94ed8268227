#include "client/render/colours.h"

#include <algorithm>

namespace orrery::render {

Colour ColourMap::At(double level) const {
  if (!(level > 0)) return stops.front();
  const double place = std::min(level, 1.0) * (stops.size() - 1);
  const size_t below = std::min<size_t>(place, stops.size() - 2);
  return Mix(stops[below], stops[below + 1], place - below);
}

ColourMap MapOf(Palette palette, int32_t type) {
  // clang-format off
  switch (palette) {
    case Palette::kEmber:
      return {{kBackground, {20, 14, 52}, {56, 22, 100}, {108, 32, 122}, {164, 48, 114},
               {214, 78, 88}, {244, 128, 66}, {253, 190, 104}, {255, 250, 224}}};
    case Palette::kIce:
      return {{kBackground, {12, 20, 52}, {22, 42, 98}, {28, 72, 144}, {36, 110, 180},
               {64, 150, 204}, {114, 190, 222}, {180, 224, 238}, {248, 254, 255}}};
    case Palette::kGrey:
      return {{{0, 0, 0}, {255, 255, 255}}};
    case Palette::kTypes:
      break;
  }
  // The halo stays dim, so that the stars in it show.
  const ColourMap by_type[] = {
      {{kBackground, {6, 44, 44}, {18, 104, 92}, {70, 178, 146}, {200, 250, 226}}},
      {{kBackground, {9, 13, 36}, {17, 29, 74}, {30, 54, 120}, {56, 92, 164}}},
      {{kBackground, {66, 26, 18}, {168, 84, 36}, {244, 176, 92}, {255, 252, 236}}},
      {{kBackground, {62, 14, 28}, {146, 36, 54}, {226, 96, 92}, {255, 218, 200}}},
      {{kBackground, {40, 44, 58}, {102, 114, 140}, {178, 194, 220}, {250, 253, 255}}},
      {{kBackground, {42, 18, 66}, {98, 46, 148}, {168, 108, 222}, {240, 220, 255}}}};
  // clang-format on
  return by_type[(type % 6 + 6) % 6];
}

Colour BodyColour(int64_t body) {
  constexpr Colour kBodies[] = {{255, 200, 97},  {94, 184, 255}, {255, 122, 138}, {104, 222, 176},
                                {186, 148, 255}, {255, 156, 92}, {112, 222, 236}, {240, 140, 214},
                                {188, 220, 110}, {150, 164, 255}};
  return kBodies[body % std::size(kBodies)];
}

}  // namespace orrery::render
