#include "client/render/view.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orrery::render {
namespace {

// Exact at right angles, so that no depth leaks into a view along an axis.
double SineOfDegrees(double degrees) {
  const double sine = std::sin(std::fmod(degrees, 360) * std::numbers::pi / 180);
  return std::fmod(degrees, 90) == 0 ? std::round(sine) : sine;
}

}  // namespace

View::View(const Options& options) : options_(options) {
  const double sin_turn = SineOfDegrees(options.turn);
  const double cos_turn = SineOfDegrees(options.turn + 90);
  const double cos_tilt = SineOfDegrees(options.tilt + 90);
  right_ = {cos_turn, sin_turn, 0};
  up_ = {-sin_turn * cos_tilt, cos_turn * cos_tilt, SineOfDegrees(options.tilt)};
}

Point View::Project(const double* vector) const {
  return {vector[0] * right_[0] + vector[1] * right_[1],
          vector[0] * up_[0] + vector[1] * up_[1] + vector[2] * up_[2]};
}

void View::Fit(Point low, Point high) {
  centre_ = options_.centre ? Project(options_.centre->data())
                            : Point{(low.x + high.x) / 2, (low.y + high.y) / 2};
  pixel_ = 2 * std::max(std::max(high.x - centre_.x, centre_.x - low.x) / width(),
                        std::max(high.y - centre_.y, centre_.y - low.y) / height());
  if (options_.extent || !std::isnormal(pixel_)) pixel_ = options_.extent.value_or(1) / width();
}

Point View::ToPixel(Point projected) const {
  return {width() / 2.0 + (projected.x - centre_.x) / pixel_,
          height() / 2.0 - (projected.y - centre_.y) / pixel_};
}

Vector View::centre() const {
  Vector centre;
  for (int k = 0; k < 3; ++k) centre[k] = centre_.x * right_[k] + centre_.y * up_[k];
  return options_.centre.value_or(centre);
}

std::array<Point, 2> BoxOf(std::vector<Point> points, double outside, double growth) {
  const auto skipped = static_cast<int64_t>(outside * points.size());
  std::array<Point, 2> box;
  for (double Point::*axis : {&Point::x, &Point::y}) {
    const auto ranked = [&](int64_t rank) {
      std::ranges::nth_element(points, points.begin() + rank, {}, axis);
      return points[rank].*axis;
    };
    const double low = ranked(skipped);
    const double high = ranked(std::ssize(points) - 1 - skipped);
    const double margin = (high - low) * (growth - 1) / 2;
    box[0].*axis = low - margin;
    box[1].*axis = high + margin;
  }
  return box;
}

}  // namespace orrery::render
