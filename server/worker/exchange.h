// The shared memory through which a team's workers pass positions out and partial sums back.
#ifndef ORRERY_SERVER_WORKER_EXCHANGE_H_
#define ORRERY_SERVER_WORKER_EXCHANGE_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "server/protocol/protocol.pb.h"
#include "server/worker/assembly.h"
#include "server/worker/solver_choice.h"

namespace orrery::worker {

// The leader writes the positions and a follower's task, then calls Assign. From then until that
// follower calls Complete, the leader touches neither of them nor the follower's sums.
class Exchange {
 public:
  using Clock = std::chrono::steady_clock;  // One clock for all processes of a host.
  // Called about every 10 ms of a wait; its error ends the wait.
  using Idle = std::function<absl::Status()>;

  struct Task {
    SolverChoice choice;
    physics::Evaluation evaluation;
    double begin = 0;
    double end = 0;
  };

  // Any member may be the first to open it.
  static absl::StatusOr<std::unique_ptr<Exchange>> Open(const protocol::Start& start);
  ~Exchange();

  // The leader's side. Introduce comes before the first Assign.
  void Introduce(std::span<const double> masses, const Law& law);
  void Assign(int rank, const Task& task);
  // Returns when the follower completed its task.
  absl::StatusOr<Clock::time_point> AwaitCompletion(int rank, const Idle& idle);

  // A follower's side.
  absl::StatusOr<Task> AwaitTask(int rank, const Idle& idle);
  void Complete(int rank);
  std::span<const double> masses() const;
  physics::Gravity gravity() const;
  std::span<const double> softenings() const;  // As in Law.

  // Of the bodies from `first` on.
  std::span<std::byte> positions(int first);
  std::span<std::byte> sums(int rank);

 private:
  struct Header;
  struct Desk;

  explicit Exchange(const protocol::Start& start);
  Header& header() const;
  Desk& desk(int rank);

  const size_t count_;
  const size_t sum_bytes_;
  // The header comes first, then a desk a member, the masses, the softenings, the positions and
  // each follower's sums.
  const size_t masses_at_;
  const size_t positions_at_;
  const size_t sums_at_;
  const size_t size_;
  std::byte* memory_ = nullptr;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_EXCHANGE_H_
