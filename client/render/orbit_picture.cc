// The paths of a few bodies.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/render/labels.h"
#include "client/render/picture.h"
#include "client/render/view.h"

namespace orrery::render {
namespace {

// Bodies times frames; each takes about 100 bytes.
constexpr int64_t kMostStates = 10'000'000;

Vector RowOf(const std::vector<double>& rows, int64_t body) {
  return {rows[3 * body], rows[3 * body + 1], rows[3 * body + 2]};
}

Vector Combine(double a, const Vector& u, double b, const Vector& v) {
  return {a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]};
}

double Dot(const Vector& u, const Vector& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }
double Norm(const Vector& u) { return std::hypot(u[0], u[1], u[2]); }

bool IsAbsorbed(const Scene& bodies, int64_t body) {
  return !bodies.absorbed.empty() && bodies.absorbed[body] != 0;
}

// Hermite's cubic from one frame to the next, or nothing if the body turned too far for that: by
// about 70 degrees, where the cubic strays from a circle by 0.6% of its radius.
std::vector<Vector> PathBetween(const Scene& from, const Scene& to, int64_t body) {
  const Vector start = RowOf(from.position, body);
  const Vector chord = Combine(1, RowOf(to.position, body), -1, start);
  const Vector v0 = RowOf(from.velocity, body);
  const Vector v1 = RowOf(to.velocity, body);
  const Vector mean = Combine(0.5, v0, 0.5, v1);
  // Files may hold no time; then take the one that fits best.
  const bool timed = from.time && to.time && *from.time != *to.time;
  const double dt = timed ? *to.time - *from.time : Dot(chord, mean) / Dot(mean, mean);
  const double reach = std::abs(dt) * std::max(Norm(v0), Norm(v1));
  if (Norm(chord) == 0 && !(reach > 0)) return {start, start};
  if (!(Norm(Combine(1, chord, -dt, mean)) <= 0.12 * reach) || (!timed && Dot(v0, v1) < 0))
    return {};

  constexpr int kPieces = 12;
  std::vector<Vector> path;
  for (int piece = 0; piece <= kPieces; ++piece) {
    const double s = 1.0 * piece / kPieces;
    const Vector bend = Combine(dt * s * (1 - s) * (1 - s), v0, dt * s * s * (s - 1), v1);
    path.push_back(Combine(1, Combine(1, start, s * s * (3 - 2 * s), chord), 1, bend));
  }
  return path;
}

// The body with nine tenths of the mass, or -1.
int64_t StarOf(const Scene& bodies) {
  const auto heaviest = std::ranges::max_element(bodies.mass);
  const double total = std::reduce(bodies.mass.begin(), bodies.mass.end());
  return *heaviest > 0.9 * total ? heaviest - bodies.mass.begin() : -1;
}

// The ellipse that a body would follow about the star alone, or nothing if it is not bound.
std::vector<Vector> OsculatingEllipse(const Scene& bodies, int64_t star, int64_t body) {
  const double g = bodies.gravitational_constant > 0 ? bodies.gravitational_constant : 1;
  const double mu = g * (bodies.mass[star] + bodies.mass[body]);
  const Vector focus = RowOf(bodies.position, star);
  const Vector r = Combine(1, RowOf(bodies.position, body), -1, focus);
  const Vector v = Combine(1, RowOf(bodies.velocity, body), -1, RowOf(bodies.velocity, star));
  const double a = 1 / (2 / Norm(r) - Dot(v, v) / mu);
  if (!(a > 0) || std::isinf(a)) return {};

  // Gauss's f and g over one turn of the eccentric anomaly.
  constexpr int kPieces = 360;
  std::vector<Vector> path;
  for (int piece = 0; piece <= kPieces; ++piece) {
    const double anomaly = 2 * std::numbers::pi * piece / kPieces;
    const double versine = 1 - std::cos(anomaly);
    const double gauss_g =
        a * Dot(r, v) / mu * versine + Norm(r) * std::sqrt(a / mu) * std::sin(anomaly);
    path.push_back(Combine(1, focus, 1, Combine(1 - a / Norm(r) * versine, r, gauss_g, v)));
  }
  return path;
}

void MoveToCentreOfMass(Scene& bodies) {
  const formats::Totals totals = formats::SumUp(bodies);
  for (size_t i = 0; i < bodies.position.size(); ++i) {
    bodies.position[i] -= totals.centre_of_mass[i % 3];
    bodies.velocity[i] -= totals.centre_of_mass_velocity[i % 3];
  }
}

// Puts the bodies in the order of `model`, which has as many. Returns whether they have its ids.
bool MatchIds(const Scene& model, Scene& bodies) {
  if (model.id.empty() || bodies.id.empty() || bodies.id == model.id) return true;
  const std::vector<int64_t> from = formats::OrderById(bodies);
  const std::vector<int64_t> to = formats::OrderById(model);
  std::vector<int64_t> places(from.size());
  for (size_t k = 0; k < from.size(); ++k) places[to[k]] = from[k];
  bodies = formats::Select(bodies, places);
  return bodies.id == model.id;
}

class OrbitPainter {
 public:
  explicit OrbitPainter(const Commission& commission)
      : commission_(commission),
        view_(commission.options),
        count_(commission.last.size()),
        star_(commission.run.isolated ? StarOf(commission.last) : -1),
        line_(std::max(0.5, std::sqrt(1.0 * view_.width() * view_.height()) / 1100)) {}

  absl::StatusOr<Report> Paint() {
    RETURN_IF_ERROR(Load());
    ChooseEllipses();
    FitView();
    Image trails(view_.width(), view_.height());
    auto wanted = commission_.frames.begin();
    for (int64_t k = 0; k < std::ssize(scenes_); ++k) {
      if (k > 0) ExtendTrails(scenes_[k - 1], scenes_[k], trails);
      if (commission_.run.first + k != *wanted) continue;
      RETURN_IF_ERROR(commission_.deliver(*wanted++, Draw(scenes_[k], trails)));
    }

    Report report = {.extent = view_.pixel() * view_.width(), .centre = view_.centre()};
    if (const auto ellipses = std::ranges::count(as_ellipse_, true);
        ellipses > 0 && scenes_.size() > 1) {
      report.notes.push_back(
          absl::StrCat("the frames are too far apart to trace ", ellipses,
                       " of the orbits, which are drawn as osculating ellipses"));
    }
    const auto lacks_gravity = [](const Scene& scene) { return scene.gravitational_constant == 0; };
    if (needs_gravity_ && std::ranges::any_of(scenes_, lacks_gravity)) {
      report.notes.emplace_back(
          "no G is stated, so the orbits are drawn with G = 1; pass --units or --G");
    }
    if (gaps_ > 0) {
      report.notes.push_back(absl::StrCat("the frames are too far apart to trace ", gaps_,
                                          " stretches, which are dotted; run with more --frames"));
    }
    return report;
  }

 private:
  absl::Status Load() {
    const Run& run = commission_.run;
    if (count_ * (run.last - run.first + 1) > kMostStates) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the orbits of ", count_, " bodies over ", run.last - run.first + 1,
          " frames are too many to draw; use --stride, --first-frame or --style density"));
    }
    const Options& options = commission_.options;
    const auto take = [&](Scene scene) {
      if (scene.size() != count_) {
        return absl::InvalidArgumentError(absl::StrCat(
            "frame ", run.first + scenes_.size(), " has ", scene.size(),
            " bodies and the last has ", count_, "; orbits need the same ones throughout"));
      }
      if (!MatchIds(commission_.last, scene)) {
        return absl::InvalidArgumentError(
            absl::StrCat("frame ", run.first + scenes_.size(),
                         " has other ids than the last; orbits need the same bodies throughout"));
      }
      // A drift of the whole would draw its orbits out into springs.
      if (run.isolated && count_ > 1 && !options.centre && options.types.empty()) {
        MoveToCentreOfMass(scene);
      }
      scenes_.push_back(std::move(scene));
      return absl::OkStatus();
    };
    if (run.first < run.last) RETURN_IF_ERROR(run.read(run.first, run.last - 1, take));
    return take(commission_.last);
  }

  // For the planets that the frames mostly fail to trace.
  void ChooseEllipses() {
    as_ellipse_.resize(count_);
    for (int64_t body = 0; star_ >= 0 && body < count_; ++body) {
      size_t traced = 0;
      for (size_t k = 1; k < scenes_.size(); ++k) {
        traced += !PathBetween(scenes_[k - 1], scenes_[k], body).empty();
      }
      const bool untraced = body != star_ && 2 * traced < scenes_.size() - (scenes_.size() > 1) &&
                            !IsAbsorbed(scenes_.back(), body);
      // With the wrong G a planet may seem unbound, and get no ellipse at all.
      needs_gravity_ = needs_gravity_ || untraced;
      as_ellipse_[body] = untraced && !OsculatingEllipse(scenes_.back(), star_, body).empty();
    }
  }

  // All of it, unless a few far places would shrink the rest to a dot.
  void FitView() {
    std::vector<Point> places;
    for (int64_t body = 0; body < count_; ++body) {
      for (const Scene& scene : scenes_) {
        places.push_back(view_.Project(&scene.position[3 * body]));
      }
      if (!as_ellipse_[body]) continue;
      const std::vector<Vector> path = OsculatingEllipse(scenes_.back(), star_, body);
      for (size_t i = 0; i < path.size(); i += 10) places.push_back(view_.Project(path[i].data()));
    }
    auto [low, high] = BoxOf(places, /*outside=*/0, /*growth=*/1.2);
    const auto [a, b] = BoxOf(std::move(places), /*outside=*/0.02, /*growth=*/1);
    if (const double reach = 2 * std::max(b.x - a.x, b.y - a.y); reach > 0) {
      low = {std::max(low.x, a.x - reach), std::max(low.y, a.y - reach)};
      high = {std::min(high.x, b.x + reach), std::min(high.y, b.y + reach)};
    }
    view_.Fit(low, high);
  }

  Point PixelOf(const Vector& place) const { return view_.ToPixel(view_.Project(place.data())); }

  // In a crowd, the light bodies keep to the background.
  Colour TrailColour(const Scene& bodies, int64_t body) const {
    const bool minor = count_ > 16 && star_ >= 0 && bodies.mass[body] < 1e-9 * bodies.mass[star_];
    return minor ? Colour{26, 34, 60} : Mix(kBackground, BodyColour(body), 0.75);
  }

  void StrokePath(const std::vector<Vector>& path, const Colour& colour, Image& image) const {
    for (size_t i = 1; i < path.size(); ++i) {
      image.Stroke(PixelOf(path[i - 1]), PixelOf(path[i]), line_, colour);
    }
  }

  void ExtendTrails(const Scene& from, const Scene& to, Image& trails) {
    for (int64_t body = 0; body < count_; ++body) {
      if (as_ellipse_[body] || IsAbsorbed(to, body)) continue;
      std::vector<Vector> path = PathBetween(from, to, body);
      if (path.empty()) {
        gaps_ += body != star_;  // Its wobble is seldom worth tracing.
        path.assign(2, RowOf(from.position, body));
      }
      StrokePath(path, TrailColour(to, body), trails);
    }
  }

  Image Draw(const Scene& bodies, Image image) const {
    const double heaviest = std::ranges::max(bodies.mass);
    for (int64_t body = 0; body < count_; ++body) {
      if (!as_ellipse_[body]) continue;
      StrokePath(OsculatingEllipse(bodies, star_, body), TrailColour(bodies, body), image);
    }
    for (int64_t body = count_ - 1; body >= 0; --body) {
      if (IsAbsorbed(bodies, body)) continue;
      const double size = heaviest > 0 ? std::pow(bodies.mass[body] / heaviest, 0.1) : 1;
      image.Star(PixelOf(RowOf(bodies.position, body)), line_ * (1.2 + 5 * size), BodyColour(body));
    }
    if (commission_.options.labels) {
      const double span = std::max(std::abs(scenes_.front().time.value_or(0)),
                                   std::abs(scenes_.back().time.value_or(0)));
      if (bodies.time) DrawTime(*bodies.time, span, bodies.units, image);
      DrawScaleBar(view_.pixel(), bodies.units, image);
    }
    return image;
  }

  const Commission& commission_;
  View view_;
  int64_t count_;
  int64_t star_;
  double line_;  // Half a line's width, in pixels.
  std::vector<Scene> scenes_;
  std::vector<bool> as_ellipse_;
  bool needs_gravity_ = false;
  int64_t gaps_ = 0;
};

}  // namespace

absl::StatusOr<Report> DrawOrbits(const Commission& commission) {
  return OrbitPainter(commission).Paint();
}

}  // namespace orrery::render
