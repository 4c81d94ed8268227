#include "client/render/image.h"

#include <algorithm>
#include <cmath>

namespace orrery::render {
namespace {

// Calls visit(x, y, distance from the segment) for each pixel within `reach` of it, and a few more.
template <typename Visit>
void ForPixelsNear(const Image& image, Point from, Point to, double reach, const Visit& visit) {
  const Point along = {to.x - from.x, to.y - from.y};
  const double squared = along.x * along.x + along.y * along.y;
  if (!std::isfinite(squared)) return;
  const auto pixel = [](double at, int size) { return int(std::clamp<double>(at, 0, size)); };
  const int bottom = pixel(std::max(from.y, to.y) + reach + 1, image.height());
  for (int y = pixel(std::min(from.y, to.y) - reach, image.height()); y < bottom; ++y) {
    // Where the segment is as it passes this row.
    const auto x_at = [&](double offset, double level) {
      return along.y == 0 ? level
                          : from.x + along.x * std::clamp((y + offset - from.y) / along.y, 0., 1.);
    };
    const auto [left, right] = std::minmax({x_at(-reach, from.x), x_at(reach + 1, to.x)});
    const int end = pixel(right + reach + 1, image.width());
    for (int x = pixel(left - reach, image.width()); x < end; ++x) {
      const Point off = {x + 0.5 - from.x, y + 0.5 - from.y};
      const double share =
          squared > 0 ? std::clamp((off.x * along.x + off.y * along.y) / squared, 0., 1.) : 0;
      visit(x, y, std::hypot(off.x - share * along.x, off.y - share * along.y));
    }
  }
}

uint8_t ToByte(float value) { return static_cast<uint8_t>(std::lrint(value)); }

}  // namespace

Colour Mix(const Colour& from, const Colour& to, double share) {
  Colour mixed;
  for (int c = 0; c < 3; ++c) mixed[c] = from[c] + (to[c] - from[c]) * share;
  return mixed;
}

Image::Image(int width, int height) : width_(width), height_(height), bytes_(3L * width * height) {
  for (size_t i = 0; i < bytes_.size(); ++i) bytes_[i] = ToByte(kBackground[i % 3]);
}

void Image::Blend(int x, int y, const Colour& colour, double opacity) {
  if (x < 0 || x >= width_ || y < 0 || y >= height_) return;
  uint8_t* pixel = &bytes_[3 * (int64_t{y} * width_ + x)];
  for (int c = 0; c < 3; ++c) pixel[c] = ToByte(pixel[c] + (colour[c] - pixel[c]) * opacity);
}

void Image::Stroke(Point from, Point to, double radius, const Colour& colour) {
  ForPixelsNear(*this, from, to, radius + 0.5, [&](int x, int y, double distance) {
    const Colour ink = Mix(kBackground, colour, std::clamp(radius + 0.5 - distance, 0., 1.));
    uint8_t* pixel = &bytes_[3 * (int64_t{y} * width_ + x)];
    for (int c = 0; c < 3; ++c) pixel[c] = std::max(pixel[c], ToByte(ink[c]));
  });
}

void Image::Star(Point at, double radius, const Colour& colour) {
  const Colour core = Mix(colour, {255, 255, 255}, 0.55);
  ForPixelsNear(*this, at, at, 5 * radius, [&](int x, int y, double distance) {
    Blend(x, y, colour, std::min(1.0, 1.6 * std::exp(-1.2 * distance / radius)));
    Blend(x, y, core, std::clamp(radius + 0.5 - distance, 0., 1.));
  });
}

}  // namespace orrery::render
