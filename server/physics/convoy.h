// Steps the small systems of one device together, in launches that they share.
#ifndef ORRERY_SERVER_PHYSICS_CONVOY_H_
#define ORRERY_SERVER_PHYSICS_CONVOY_H_

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/physics/round_planner.h"

namespace orrery::physics {

// Systems travel in rounds of some milliseconds. A round takes like systems from those that are
// waiting when the one before it is nearly done, and the thread of the first of them enqueues it.
// Rounds have a queue of their own, so that jobs load and make frames meanwhile.
//
// Thread-safe. The device must outlive it.
class Convoy {
 public:
  // Until the event is complete, the State must not be touched and the berths must be held.
  struct Arrival {
    cl::Event event;
    std::shared_ptr<opencl::Buffer> berths;
    opencl::Queues::Haste haste = opencl::Queues::Haste::kPrompt;
  };

  struct Passenger {
    State& state;  // Between steps, and done with the compute queue. It is left with its field.
    Precision precision;
    Voyage voyage;  // `evaluations` is the most that it wants, in whole steps.
    Arrival arrival;
  };

  using Kind = ConvoyKernels::Kind;

  // A test may name the kind of kernel, which then steps all that it can.
  explicit Convoy(opencl::Device& device, std::optional<Kind> tested = std::nullopt)
      : device_(device), planner_(device.info(), tested) {}

  // Returns once some of the passenger's steps are enqueued, and cuts its evaluations to those.
  absl::Status Travel(Passenger& passenger);

  // Puts the passenger's evaluations on the compute queue, alone and with the potential.
  absl::Status Survey(const Passenger& passenger);

 private:
  struct Ticket {
    Passenger& passenger;
    std::optional<absl::Status> outcome;
    absl::CondVar called;
  };

  // Until the last round is nearly done.
  absl::Status AwaitRound();
  // Takes the round's tickets from the line, and enqueues it.
  absl::Status Lead(const Passenger& leader, std::vector<Ticket*>& round);
  absl::StatusOr<std::shared_ptr<opencl::Buffer>> Berths(int64_t bytes);
  // A round goes aside, and sets `nearly_done_`.
  enum class Purpose { kRound, kSurvey };
  absl::Status Enqueue(const std::vector<const Passenger*>& passengers, const cl::Buffer& berths,
                       Kind kind, Purpose purpose);

  opencl::Device& device_;
  absl::Mutex mutex_;
  std::deque<Ticket*> line_ ABSL_GUARDED_BY(mutex_);  // The first is the leader.

  // The leader's.
  cl::Event nearly_done_;
  RoundPlanner planner_;
  std::weak_ptr<opencl::Buffer> berths_;
  int64_t berths_bytes_ = 0;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_CONVOY_H_
