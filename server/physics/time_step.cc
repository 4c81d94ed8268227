#include "server/physics/time_step.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
// Steps for each radian of an orbit that matters: 200 a turn.
constexpr double kStepsPerRadian = 32;
// And for a bound pair that hardly touches the energy, such as a moon: 50 a turn.
constexpr double kMinorStepsPerRadian = 8;
// No fixed step resolves a head-on approach, so none is taken to come closer than this share.
constexpr double kClosestApproach = 1.0 / 256;
// Pairs to look at, in all.
constexpr size_t kPairBudget = 1 << 23;
constexpr double kFewestSteps = 10;

struct PairLaw {
  const Gravity& gravity;
  std::span<const double> softenings;

  double Softening(size_t i, size_t j) const {
    return softenings.empty() ? gravity.softening : std::max(softenings[i], softenings[j]);
  }
};

// Of the `massive` bodies, the one with the strongest tide on body i.
size_t Partner(BodiesView bodies, std::span<const uint32_t> massive, size_t i, const PairLaw& law) {
  size_t partner = i;
  double strongest = 0;
  for (const size_t j : massive) {
    const Vector d = bodies.motion.position[j] - bodies.motion.position[i];
    const double softening = law.Softening(i, j);
    const double r2 = Dot(d, d) + softening * softening;
    const double tide = (bodies.mass[i] + bodies.mass[j]) / (r2 * std::sqrt(r2));
    if (j != i && tide > strongest) {
      strongest = tide;
      partner = j;
    }
  }
  return partner;
}

// The step for the pericentre of body i's Kepler orbit about its partner j. An unresolved passage
// spoils the pair's energy by (step / passage time)^2, so a pair that is a small part of the
// body's potential can take longer steps.
double PairStep(BodiesView bodies, size_t i, size_t j, double potential, const PairLaw& law) {
  if (j == i) return kNoLimit;
  const Vector d = bodies.motion.position[j] - bodies.motion.position[i];
  const Vector v = bodies.motion.velocity[j] - bodies.motion.velocity[i];
  const double mu = law.gravity.constant * (bodies.mass[i] + bodies.mass[j]);
  const double r = Length(d);
  const double softened_r = std::hypot(r, law.Softening(i, j));
  const double energy = Dot(v, v) / 2 - mu / softened_r;

  double closest = r;
  if (energy < 0 || Dot(d, v) < 0) {
    const double h2 = std::max(0.0, r * r * Dot(v, v) - Dot(d, v) * Dot(d, v));
    const double eccentricity = std::sqrt(std::max(0.0, 1 + 2 * energy / mu * (h2 / mu)));
    closest = std::clamp(h2 / mu / (1 + eccentricity), kClosestApproach * r, r);
  }
  closest = std::hypot(closest, law.Softening(i, j));
  const double speed2 = std::max(2 * (energy + mu / closest), mu / closest);
  const double weight = std::min(1.0, mu / closest / std::abs(potential));
  const double steps =
      std::max(kStepsPerRadian * std::sqrt(weight), energy < 0 ? kMinorStepsPerRadian : 0);
  return closest / std::sqrt(speed2) / steps;
}

// A body's time to fall in its own field.
double FallTime(const Field& field) {
  const double acceleration = Length(field.acceleration);
  return acceleration > 0 ? std::sqrt(std::abs(field.potential)) / acceleration : kNoLimit;
}

// A cold system shrinks, and its times with it.
double Shrinkage(std::optional<double> virial_ratio) {
  return std::clamp(virial_ratio.value_or(1), 1.0 / 16, 1.0);
}

// Through text, so that the result is the very number that a user would type.
double RoundDown(double step) {
  const int exponent = static_cast<int>(std::floor(std::log10(step)));
  for (const char* digit : {"10", "5", "2", "1"}) {
    double round = 0;
    if (absl::SimpleAtod(absl::StrCat(digit, "e", exponent), &round) && round <= step) return round;
  }
  return step;
}

}  // namespace

double ChooseTimeStep(BodiesView bodies, std::span<const Field> field, const Gravity& gravity,
                      std::span<const double> softenings, std::optional<double> virial_ratio,
                      double duration, std::span<const double> passages) {
  const auto fall_time = [&](size_t i) { return FallTime(field[i]); };
  std::vector<uint32_t> order(field.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<uint32_t> massive;
  std::ranges::copy_if(order, std::back_inserter(massive),
                       [&](size_t i) { return bodies.mass[i] > 0; });
  const size_t examined =
      std::clamp<size_t>(kPairBudget / std::max<size_t>(1, massive.size()), 1, field.size());
  std::ranges::nth_element(order, order.begin() + examined, {}, fall_time);
  order.resize(examined);

  double step = std::min(duration / kFewestSteps,
                         Shrinkage(virial_ratio) *
                             fall_time(std::ranges::min(order, {}, fall_time)) / kStepsPerRadian);
  if (!passages.empty()) step = std::min(step, std::ranges::min(passages) / kStepsPerRadian);
  for (const size_t i : order) {
    const PairLaw law = {gravity, softenings};
    const size_t partner = Partner(bodies, massive, i, law);
    step = std::min(step, PairStep(bodies, i, partner, field[i].potential, law));
  }
  return step > 0 ? RoundDown(step) : 0;
}

double ChooseLongestStep(std::span<const Field> field, std::optional<double> virial_ratio,
                         double duration, std::span<const double> passages) {
  double median = Shrinkage(virial_ratio) * SampleMedian(field, FallTime);
  if (!passages.empty()) median = std::min(median, SampleMedian(passages, std::identity()));
  const double step = std::min(duration / kFewestSteps, median / kStepsPerRadian);
  return step > 0 ? RoundDown(step) : 0;
}

}  // namespace orrery::physics
