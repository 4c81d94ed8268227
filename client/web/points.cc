#include "client/web/points.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

namespace orrery::web {
namespace {

// Of value(body), over a sample.
template <typename Value>
double Quantile(std::span<const int64_t> bodies, double share, const Value& value) {
  constexpr size_t kSample = 20'000;
  std::vector<double> values;
  for (size_t i = 0; i < bodies.size(); i += bodies.size() / kSample + 1) {
    values.push_back(value(bodies[i]));
  }
  if (values.empty()) return 0;
  const auto ranked = values.begin() + std::lround(share * (values.size() - 1));
  std::ranges::nth_element(values, ranked);
  return *ranked;
}

template <typename Values>
void AppendRaw(const Values& values, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
}

}  // namespace

std::string PackPoints(const formats::Snapshot& bodies, double time) {
  std::vector<int64_t> shown;
  for (int64_t body = 0; body < bodies.size(); ++body) {
    if (bodies.absorbed.empty() || bodies.absorbed[body] == 0) shown.push_back(body);
  }
  std::array<double, 3> centre;
  for (int k = 0; k < 3; ++k) {
    // Between two galaxies, where the median would leap from one to the other.
    const auto along = [&](int64_t body) { return bodies.position[3 * body + k]; };
    centre[k] = Quantile(shown, 0.25, along) / 2 + Quantile(shown, 0.75, along) / 2;
  }
  if (!bodies.mass.empty()) {
    if (const formats::Totals totals = formats::SumUp(bodies); totals.mass > 0)
      centre = totals.centre_of_mass;
  }
  const auto offset = [&](int64_t body, int k) {
    return bodies.position[3 * body + k] - centre[k];
  };
  const auto speed = [&](int64_t body) {
    const double* v = &bodies.velocity[3 * body];
    return std::hypot(v[0], v[1], v[2]);
  };
  const auto or_one = [](double value) { return std::isnormal(value) ? value : 1; };
  const double radius =
      or_one(Quantile(shown, shown.size() > kFewPoints ? 0.75 : 1, [&](int64_t body) {
        return std::hypot(offset(body, 0), offset(body, 1), offset(body, 2));
      }));
  const double fast = or_one(Quantile(shown, 0.98, speed));

  std::vector<float> points;
  std::vector<int32_t> types;
  points.reserve(4 * shown.size());
  types.reserve(shown.size());
  for (const int64_t body : shown) {
    for (int k = 0; k < 3; ++k) points.push_back(std::clamp(offset(body, k) / radius, -1e15, 1e15));
    points.push_back(std::min(speed(body) / fast, 1e15));
    types.push_back(bodies.type.empty() ? 0 : bodies.type[body]);
  }
  std::string bytes;
  AppendRaw(std::array<double, 8>{1.0 * shown.size(), centre[0], centre[1], centre[2], radius,
                                  Quantile(shown, 0.02, speed), fast, time},
            bytes);
  AppendRaw(points, bytes);
  AppendRaw(types, bytes);
  return bytes;
}

}  // namespace orrery::web
