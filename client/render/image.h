// Pixels, and smooth marks on them.
#ifndef ORRERY_CLIENT_RENDER_IMAGE_H_
#define ORRERY_CLIENT_RENDER_IMAGE_H_

#include <array>
#include <cstdint>
#include <vector>

namespace orrery::render {

// Red, green and blue in sRGB, from 0 to 255.
using Colour = std::array<float, 3>;

// In an image, pixels from its top left corner. In a View's plane, lengths with y upwards.
struct Point {
  double x = 0;
  double y = 0;
};

inline constexpr Colour kBackground = {4, 5, 12};

Colour Mix(const Colour& from, const Colour& to, double share);

// What lies outside is not drawn.
class Image {
 public:
  Image(int width, int height);

  int width() const { return width_; }
  int height() const { return height_; }
  // Three a pixel, top row first.
  const std::vector<uint8_t>& bytes() const { return bytes_; }

  void Blend(int x, int y, const Colour& colour, double opacity = 1);
  // A line with round ends. It only lightens, so the joints of a curve do not show.
  void Stroke(Point from, Point to, double radius, const Colour& colour);
  // A disc with a halo.
  void Star(Point at, double radius, const Colour& colour);

 private:
  int width_;
  int height_;
  std::vector<uint8_t> bytes_;
};

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_IMAGE_H_
