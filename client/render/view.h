// From the bodies' space to a picture's pixels.
#ifndef ORRERY_CLIENT_RENDER_VIEW_H_
#define ORRERY_CLIENT_RENDER_VIEW_H_

#include <vector>

#include "client/render/image.h"
#include "client/render/options.h"

namespace orrery::render {

// An orthographic view. It can project at once, and give pixels after Fit().
class View {
 public:
  explicit View(const Options& options);

  // `vector` points to x, y and z.
  Point Project(const double* vector) const;

  // Settles what the options left open, to show the box between two projected corners.
  void Fit(Point low, Point high);

  Point ToPixel(Point projected) const;

  int width() const { return options_.width; }
  int height() const { return options_.height; }
  // The length of a pixel's side.
  double pixel() const { return pixel_; }
  Vector centre() const;

 private:
  Options options_;
  Vector right_;
  Vector up_;
  Point centre_;
  double pixel_ = 1;
};

// The corners of the box that leaves the share `outside` of the points beyond each of its sides,
// magnified by `growth`. `points` must not be empty.
std::array<Point, 2> BoxOf(std::vector<Point> points, double outside, double growth);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_VIEW_H_
