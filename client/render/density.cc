// A pyramid of grids, each half as fine as the one below. Counts on it give every speck the level
// at which it has enough neighbours. Its weight goes onto that level, and is blurred on its way
// down to the pixels.
#include "client/render/density.h"

#include <algorithm>
#include <cmath>

namespace orrery::render {
namespace {

// Cells around the picture, on every level: more than the blurs reach, so no edge shows.
constexpr int kRim = 8;
// The cells under Blur()'s bell, if its top is 1.
constexpr double kBellArea = (16.0 / 6) * (16.0 / 6);

class Level {
 public:
  Level(int level, int width, int height)
      : shrink_(std::ldexp(1, -level)),
        columns_(((width - 1) >> level) + 1 + 2 * kRim),
        rows_(((height - 1) >> level) + 1 + 2 * kRim),
        cells_(int64_t{columns_} * rows_) {}

  double& at(int column, int row) { return cells_[int64_t{row} * columns_ + column]; }

  // Calls visit(cell, share) for the four cells around a place in pixels, if they exist.
  template <typename Visit>
  bool Around(Point place, const Visit& visit) {
    const double x = place.x * shrink_ + kRim - 0.5;
    const double y = place.y * shrink_ + kRim - 0.5;
    if (!(x >= 0 && x < columns_ - 1 && y >= 0 && y < rows_ - 1)) return false;
    const int column = static_cast<int>(x);
    const int row = static_cast<int>(y);
    const double right = x - column;
    const double down = y - row;
    visit(at(column, row), (1 - right) * (1 - down));
    visit(at(column + 1, row), right * (1 - down));
    visit(at(column, row + 1), (1 - right) * down);
    visit(at(column + 1, row + 1), right * down);
    return true;
  }

  bool Add(Point place, double weight) {
    return Around(place, [&](double& cell, double share) { cell += weight * share; });
  }

  double Sample(Point place) {
    double sum = 0;
    Around(place, [&](double cell, double share) { sum += cell * share; });
    return sum;
  }

  // Calls visit(cell, its centre in pixels).
  template <typename Visit>
  void ForCells(const Visit& visit) {
    const double side = 1 / shrink_;
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        visit(at(column, row), Point{(column - kRim + 0.5) * side, (row - kRim + 0.5) * side});
      }
    }
  }

  // By 1 2 1 each way. Twice makes a bell with a deviation of one cell.
  void Blur(int times) {
    std::vector<double> blurred(cells_.size());
    for (int pass = 0; pass < 2 * times; ++pass) {
      // Rows wrap round into each other, deep in the rim.
      const size_t step = pass % 2 == 0 ? 1 : columns_;
      for (size_t i = step; i + step < cells_.size(); ++i) {
        blurred[i] = (cells_[i - step] + 2 * cells_[i] + cells_[i + step]) / 4;
      }
      cells_.swap(blurred);
    }
  }

 private:
  double shrink_;
  int columns_;
  int rows_;
  std::vector<double> cells_;
};

// Up to cells of a sixteenth to an eighth of the picture.
std::vector<Level> EmptyPyramid(int width, int height) {
  std::vector<Level> levels;
  do {
    levels.emplace_back(levels.size(), width, height);
  } while (std::max(width, height) >> levels.size() >= 8);
  return levels;
}

std::vector<Level> CountPyramid(std::span<const Speck> specks, int width, int height) {
  std::vector<Level> counts = EmptyPyramid(width, height);
  for (const Speck& speck : specks) {
    for (Level& level : counts) {
      if (level.Add(speck.at, 1)) break;
    }
  }
  for (size_t k = 0; k < counts.size(); ++k) {
    if (k + 1 < counts.size()) {
      counts[k].ForCells([&](double count, Point centre) {
        if (count > 0) counts[k + 1].Add(centre, count);
      });
    }
    counts[k].Blur(2);
  }
  return counts;
}

// With a fraction, so that a movie does not flicker as specks change levels.
double SmoothingLevel(std::vector<Level>& counts, Point place, double neighbours) {
  double before = 0;
  for (size_t k = 0; k < counts.size(); ++k) {
    const double near = kBellArea * counts[k].Sample(place);
    if (near >= neighbours) {
      return before > 0 ? k - std::log(near / neighbours) / std::log(near / before) : k;
    }
    before = near;
  }
  return counts.size() - 1;
}

}  // namespace

std::vector<double> SurfaceDensity(std::span<const Speck> specks, int width, int height,
                                   double neighbours) {
  std::vector<Level> counts = CountPyramid(specks, width, height);
  std::vector<Level> weights = EmptyPyramid(width, height);
  for (const Speck& speck : specks) {
    const double level = neighbours > 0 ? SmoothingLevel(counts, speck.at, neighbours) : 0;
    const auto below = static_cast<size_t>(level);
    const double share = level - below;
    weights[below].Add(speck.at, speck.weight * (1 - share));
    if (share > 0) weights[below + 1].Add(speck.at, speck.weight * share);
  }
  for (size_t k = weights.size() - 1; k > 0; --k) {
    weights[k].Blur(2);
    weights[k - 1].ForCells(
        [&](double& cell, Point centre) { cell += weights[k].Sample(centre) / 4; });
  }
  weights[0].Blur(1);

  std::vector<double> pixels;
  pixels.reserve(int64_t{width} * height);
  for (int y = 0; y < height; ++y) {
    const double* row = &weights[0].at(kRim, y + kRim);
    pixels.insert(pixels.end(), row, row + width);
  }
  return pixels;
}

}  // namespace orrery::render
