// Projected density, on a logarithmic scale.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/render/density.h"
#include "client/render/labels.h"
#include "client/render/picture.h"
#include "client/render/view.h"

namespace orrery::render {
namespace {

constexpr size_t kMostLayers = 6;
// A movie's view and colours are fitted to so many of its frames.
constexpr int64_t kFramesFitted = 5;

// Mass would show a star and hide all that goes round it.
Weight NaturalWeight(const std::vector<double>& masses) {
  const double total = std::reduce(masses.begin(), masses.end());
  const double light = 0.01 * total / masses.size();
  const int64_t lights = std::ranges::count_if(masses, [&](double mass) { return mass <= light; });
  const bool star = 2 * std::ranges::max(masses) > total;
  return star || 2 * lights > std::ssize(masses) ? Weight::kNumber : Weight::kMass;
}

// More bodies buy both a sharper picture and a smoother one. A handful stay apart.
double NaturalNeighbours(size_t bodies) {
  const double root = std::sqrt(bodies);
  return std::min(root / 2, std::clamp(root / 12, 8.0, 128.0));
}

class DensityPainter {
 public:
  explicit DensityPainter(const Commission& commission)
      : commission_(commission),
        options_(commission.options),
        view_(options_),
        weight_(options_.weight.value_or(NaturalWeight(commission.last.mass))) {
    const std::vector<int32_t>& types = commission.last.type;
    const std::set<int32_t> present(types.begin(), types.end());
    const bool few = !present.empty() && present.size() <= kMostLayers;
    Palette palette =
        options_.palette.value_or(present.size() > 1 ? Palette::kTypes : Palette::kEmber);
    if (!few && palette == Palette::kTypes) palette = Palette::kEmber;
    by_type_ = palette == Palette::kTypes;
    smoothed_apart_ = few ? present : std::set<int32_t>();
    for (const int32_t type : by_type_ ? present : std::set{0}) {
      layers_[type].map = MapOf(palette, type);
    }
  }

  absl::StatusOr<Report> Paint() {
    RETURN_IF_ERROR(FitView());
    // A still's colours are fitted as it is drawn.
    const bool still = commission_.frames.size() == 1;
    if (!still && !options_.range) {
      RETURN_IF_ERROR(ForFittedFrames([&](const Scene& scene) { Widen(Densities(scene)); }));
    }
    for (const int64_t frame : commission_.frames) {
      RETURN_IF_ERROR(WithFrame(frame, [&](const Scene& scene) {
        const Planes planes = Densities(scene);
        if (still) Widen(planes);
        return commission_.deliver(frame, Draw(scene, planes));
      }));
    }
    return Summary();
  }

 private:
  struct Layer {
    ColourMap map;
    double peak = 0;
    double faint = INFINITY;
  };
  using Planes = std::map<int32_t, std::vector<double>>;  // By layer.

  absl::Status WithFrame(int64_t frame, const std::function<absl::Status(const Scene&)>& use) {
    const Run& run = commission_.run;
    return frame == run.last ? use(commission_.last) : run.read(frame, frame, use);
  }

  absl::Status ForFittedFrames(const std::function<void(const Scene&)>& use) {
    const int64_t size = std::ssize(commission_.frames);
    const int64_t count = std::min(size, kFramesFitted);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t frame = commission_.frames[k * (size - 1) / std::max<int64_t>(count - 1, 1)];
      RETURN_IF_ERROR(WithFrame(frame, [&](const Scene& scene) {
        span_ = std::max(span_, std::abs(scene.time.value_or(0)));
        use(scene);
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

  absl::Status FitView() {
    constexpr int64_t kSample = 100'000;
    std::vector<Point> sample;
    RETURN_IF_ERROR(ForFittedFrames([&](const Scene& scene) {
      const int64_t count = scene.size();
      for (int64_t body = 0; body < count; body += count / kSample + 1) {
        sample.push_back(view_.Project(&scene.position[3 * body]));
      }
    }));
    const auto [low, high] = BoxOf(std::move(sample), /*outside=*/0.04, /*growth=*/1.6);
    view_.Fit(low, high);
    return absl::OkStatus();
  }

  // Each type is smoothed by itself, as a halo's few heavy bodies need more than a disc's.
  Planes Densities(const Scene& bodies) const {
    std::map<int32_t, std::vector<Speck>> groups;
    const double area = view_.pixel() * view_.pixel();
    for (int64_t body = 0; body < bodies.size(); ++body) {
      const double weight = weight_ == Weight::kMass ? bodies.mass[body] : 1;
      if (weight == 0 || (!bodies.absorbed.empty() && bodies.absorbed[body] != 0)) continue;
      const bool typed = !bodies.type.empty() && smoothed_apart_.contains(bodies.type[body]);
      groups[typed ? bodies.type[body] : layers_.begin()->first].push_back(
          {view_.ToPixel(view_.Project(&bodies.position[3 * body])),
           weight * options_.stride / area});
    }
    Planes planes;
    for (const auto& [type, specks] : groups) {
      const double neighbours = options_.neighbours.value_or(NaturalNeighbours(specks.size()));
      const std::vector<double> part =
          SurfaceDensity(specks, view_.width(), view_.height(), neighbours);
      std::vector<double>& plane = planes[by_type_ ? type : 0];
      plane.resize(part.size());
      std::ranges::transform(plane, part, plane.begin(), std::plus());
    }
    return planes;
  }

  void Widen(const Planes& planes) {
    for (const auto& [type, plane] : planes) {
      Layer& layer = layers_.at(type);
      layer.peak = std::max(layer.peak, std::ranges::max(plane));
      layer.faint = std::min(layer.faint, FaintLevel(plane));
    }
  }

  // The density below which a small share of the weight lies.
  static double FaintLevel(std::vector<double> plane) {
    constexpr double kShareLost = 0.01;
    std::ranges::sort(plane);
    double left = kShareLost * std::reduce(plane.begin(), plane.end());
    for (const double density : plane) {
      if (density > 0 && (left -= density) <= 0) return density;
    }
    return INFINITY;
  }

  Range RangeOf(const Layer& layer) const {
    const double high = std::isnormal(layer.peak) ? layer.peak : 1;
    return options_.range.value_or(Range{std::clamp(layer.faint, high / 1e5, high / 30), high});
  }

  Image Draw(const Scene& scene, const Planes& planes) const {
    std::vector<Colour> colours(int64_t{view_.width()} * view_.height(),
                                layers_.begin()->second.map.At(0));
    for (const auto& [type, plane] : planes) {
      const Layer& layer = layers_.at(type);
      const Range range = RangeOf(layer);
      const double low = std::log(range.low);
      const double span = std::log(range.high) - low;
      const Colour dark = layer.map.At(0);
      for (size_t i = 0; i < plane.size(); ++i) {
        if (!(plane[i] > range.low)) continue;
        // Layers add as lights on a screen do.
        const Colour light = layer.map.At((std::log(plane[i]) - low) / span);
        for (int c = 0; c < 3; ++c) {
          colours[i][c] += (255 - colours[i][c]) * (light[c] - dark[c]) / (255 - dark[c]);
        }
      }
    }
    Image image(view_.width(), view_.height());
    const Colour* colour = colours.data();
    for (int y = 0; y < view_.height(); ++y) {
      for (int x = 0; x < view_.width(); ++x) image.Blend(x, y, *colour++);
    }
    if (options_.labels) Label(scene, image);
    return image;
  }

  void Label(const Scene& scene, Image& image) const {
    const std::string& units = scene.units;
    if (scene.time) DrawTime(*scene.time, span_, units, image);
    DrawScaleBar(view_.pixel(), units, image);
    int row = static_cast<int>(layers_.size());
    for (const auto& [type, layer] : layers_) {
      const std::string whose = by_type_ ? absl::StrCat("type ", type, ",  ") : "";
      DrawColourBar(layer.map, RangeOf(layer), whose + DensityUnit(weight_, units), --row, image);
    }
  }

  Report Summary() const {
    Report report = {.extent = view_.pixel() * view_.width(), .centre = view_.centre()};
    bool empty = !options_.range;
    for (const auto& [type, layer] : layers_) {
      report.ranges.push_back(RangeOf(layer));
      empty = empty && layer.peak == 0;
    }
    if (empty) report.notes.emplace_back("nothing is in view; see --centre, --extent and --weight");
    if (!options_.weight && weight_ == Weight::kNumber) {
      report.notes.emplace_back(
          "the picture counts bodies, as few of them hold the mass; --weight mass weighs them");
    }
    if (options_.palette == Palette::kTypes && !by_type_) {
      report.notes.emplace_back(
          "--colours types needs bodies of one to six types; these are ember");
    }
    return report;
  }

  const Commission& commission_;
  const Options& options_;
  View view_;
  Weight weight_;
  bool by_type_ = false;
  std::set<int32_t> smoothed_apart_;
  std::map<int32_t, Layer> layers_;  // By type, or 0 alone.
  double span_ = 0;
};

}  // namespace

absl::StatusOr<Report> DrawDensity(const Commission& commission) {
  return DensityPainter(commission).Paint();
}

}  // namespace orrery::render
