// What to draw, and how.
#ifndef ORRERY_CLIENT_RENDER_OPTIONS_H_
#define ORRERY_CLIENT_RENDER_OPTIONS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "client/render/colours.h"

namespace orrery::render {

using Vector = std::array<double, 3>;

enum class Style { kDensity, kOrbits };
enum class Weight { kMass, kNumber };

// Of a surface density.
struct Range {
  double low = 0;
  double high = 0;
};

// What is left empty is chosen from the bodies. Lengths are in their units.
struct Options {
  std::optional<Style> style;
  int width = 1024;
  int height = 768;
  // In degrees: the line of sight leans from +z towards -y, and is then turned about z.
  double tilt = 0;
  double turn = 0;
  std::optional<double> extent;  // The picture's width.
  std::optional<Vector> centre;
  std::vector<int32_t> types;  // Only bodies of these; empty for all.
  bool labels = true;
  int64_t every = 1;  // Of a run's frames, a movie shows one in so many, and the last.
  int frames_a_second = 25;

  // Densities only.
  std::optional<Palette> palette;
  std::optional<Weight> weight;
  std::optional<Range> range;
  std::optional<double> neighbours;
  int64_t stride = 1;  // The bodies that each one stands for.
};

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_OPTIONS_H_
