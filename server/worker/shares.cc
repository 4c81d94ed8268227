#include "server/worker/shares.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace orrery::worker {
namespace {

// What a shared evaluation costs at the least: the leader cannot queue steps ahead, and must wake
// the others and copy both ways.
constexpr double kExchangeSeconds = 300e-6;
// And for each body whose sums the leader must add.
constexpr double kAddingSeconds = 4e-9;
// The first rounds include loading and compiling.
constexpr int kWarmUpRounds = 2;
constexpr int kTrialRounds = 16;
constexpr double kSmoothing = 0.25;

}  // namespace

Shares Shares::Fixed(absl::Span<const double> weights) {
  const double largest = *std::ranges::max_element(weights);
  double sum = 0;
  for (const double weight : weights) sum += weight / largest;
  Shares shares;
  for (const double weight : weights) shares.values_.push_back(weight / largest / sum);
  return shares;
}

Shares Shares::Adaptive(absl::Span<const double> speeds, double count, double interactions) {
  Shares shares;
  const double all = std::accumulate(speeds.begin(), speeds.end(), 0.0);
  for (const double speed : speeds) {
    const bool follower = !shares.members_.empty();
    // The last share s of the triangle of pairs involves sqrt(s) of the bodies.
    const double cost = kExchangeSeconds + kAddingSeconds * count * std::sqrt(speed / all);
    const bool helps = interactions / (all - speed) - interactions / all > cost;
    // A speed of 0 keeps a member out for good.
    shares.members_.push_back({.speed = follower && !helps ? 0 : speed / interactions});
  }
  shares.Divide();
  return shares;
}

void Shares::Learn(const Round& round) {
  if (members_.empty() || ++rounds_ <= kWarmUpRounds) return;
  size_t slowest = 0;
  double all = 0;
  for (size_t rank = 0; rank < members_.size(); ++rank) {
    if (round.shares[rank] == 0) continue;
    double& speed = members_[rank].speed;
    speed += kSmoothing * (std::min(round.shares[rank] / round.seconds[rank], 4 * speed) - speed);
    all += speed;
    if (rank > 0 && (slowest == 0 || speed < members_[slowest].speed)) slowest = rank;
  }
  if (slowest > 0) {
    const double saved = 1 / (all - members_[slowest].speed) - 1 / all;
    const double cost = round.total_seconds - std::ranges::max(round.seconds) + kExchangeSeconds;
    loss_ += kSmoothing / 2 * (cost - saved - loss_);
    if (rounds_ >= kTrialRounds && loss_ > 0) {
      members_[slowest].benched = true;
      until_retry_ = bench_rounds_ *= 2;
      rounds_ = 0;
      loss_ = 0;
    }
  }
  CountDownBench();
}

void Shares::PassAlone() {
  if (!members_.empty()) CountDownBench();
}

void Shares::CountDownBench() {
  if (until_retry_ > 0 && --until_retry_ == 0) {
    for (Member& member : members_) member.benched = false;
    rounds_ = 0;
  }
  Divide();
}

void Shares::Divide() {
  values_.clear();
  for (const Member& member : members_) values_.push_back(member.benched ? 0 : member.speed);
  const double sum = std::accumulate(values_.begin(), values_.end(), 0.0);
  for (double& value : values_) value /= sum;
}

}  // namespace orrery::worker
