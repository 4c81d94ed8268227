// How a team divides its work. Pure policy.
#ifndef ORRERY_SERVER_WORKER_SHARES_H_
#define ORRERY_SERVER_WORKER_SHARES_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace orrery::worker {

// Shares are by rank and sum to 1. The leader, rank 0, always has one.
class Shares {
 public:
  // In proportion to `weights`, for good.
  static Shares Fixed(absl::Span<const double> weights);
  // In proportion to the speeds, in interactions a second, for a system of `count` bodies whose
  // evaluation is worth so many `interactions`.
  static Shares Adaptive(absl::Span<const double> speeds, double count, double interactions);

  const std::vector<double>& values() const { return values_; }

  // One evaluation by the team.
  struct Round {
    std::vector<double> shares;   // As they were really cut.
    std::vector<double> seconds;  // From the start until each member's sums were ready.
    double total_seconds = 0;     // Until the leader had added them all.
  };
  void Learn(const Round& round);

  // One evaluation by the leader alone. After enough of them, benched members get another try.
  void PassAlone();

 private:
  struct Member {
    double speed = 0;  // In evaluations a second.
    bool benched = false;
  };

  void Divide();
  void CountDownBench();

  std::vector<Member> members_;  // Empty for fixed shares.
  std::vector<double> values_;
  int rounds_ = 0;  // Since the team last changed.
  double loss_ =
      0;  // The mean time that the slowest follower has cost a round, less what it saved.
  int64_t bench_rounds_ = 64;
  int64_t until_retry_ = 0;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SHARES_H_
