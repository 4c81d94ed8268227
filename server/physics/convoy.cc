#include "server/physics/convoy.h"

#include <algorithm>
#include <bit>

#include "absl/time/clock.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

// A round's berths are all as large as the largest, so sizes must be within a factor of two.
bool AreAlike(const Convoy::Passenger& one, const Convoy::Passenger& other) {
  const auto size = [](const State& state) { return std::bit_ceil<unsigned>(state.count); };
  return one.precision == other.precision && size(one.state) == size(other.state);
}

RoundShape ShapeOf(const std::vector<const Convoy::Passenger*>& passengers) {
  RoundShape shape = {passengers[0]->precision, static_cast<int>(passengers.size())};
  for (const auto* each : passengers) {
    shape.most_bodies = std::max(shape.most_bodies, each->state.count);
  }
  return shape;
}

// Rounded up, so that the buffer seldom has to grow.
int64_t BerthBytes(const std::vector<const Convoy::Passenger*>& passengers) {
  return static_cast<int64_t>(std::bit_ceil(passengers.size())) * ShapeOf(passengers).berth_bytes();
}

}  // namespace

absl::Status Convoy::Travel(Passenger& passenger) {
  Ticket ticket = {passenger};
  {
    const absl::MutexLock lock(&mutex_);
    line_.push_back(&ticket);
    while (!ticket.outcome && line_.front() != &ticket) ticket.called.Wait(&mutex_);
    if (ticket.outcome) return *ticket.outcome;
  }
  std::vector<Ticket*> round;
  absl::Status status = Lead(passenger, round);
  const absl::MutexLock lock(&mutex_);
  for (Ticket* served : round) {
    served->outcome = status;
    served->called.Signal();
  }
  std::erase_if(line_, [&](const Ticket* each) { return each->outcome || each == &ticket; });
  if (!line_.empty()) line_.front()->called.Signal();
  return status;
}

absl::Status Convoy::Survey(const Passenger& passenger) {
  ASSIGN_OR_RETURN(const opencl::Buffer berth, device_.pool().Acquire(BerthBytes({&passenger})));
  return Enqueue({&passenger}, *berth, planner_.UnpackedKind(ShapeOf({&passenger})),
                 Purpose::kSurvey);
}

absl::Status Convoy::AwaitRound() {
  if (nearly_done_() == nullptr) return absl::OkStatus();
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(device_.queues().Wait(nearly_done_));
  planner_.Waited(absl::ToDoubleSeconds(absl::Now() - start));
  return absl::OkStatus();
}

absl::Status Convoy::Lead(const Passenger& leader, std::vector<Ticket*>& round) {
  RETURN_IF_ERROR(AwaitRound());
  std::vector<const Passenger*> passengers;
  {
    const absl::MutexLock lock(&mutex_);
    for (Ticket* ticket : line_) {
      if (!AreAlike(ticket->passenger, leader)) continue;
      round.push_back(ticket);
      passengers.push_back(&ticket->passenger);
    }
  }
  const auto [kind, systems, evaluations] =
      planner_.Plan(ShapeOf(passengers), leader.state.throttle.budget());
  round.resize(systems);  // Those that stay behind lead the next round.
  passengers.resize(systems);
  for (Ticket* ticket : round) {
    Voyage& voyage = ticket->passenger.voyage;
    voyage.evaluations =
        std::min(voyage.evaluations, std::max(1, evaluations / voyage.stages) * voyage.stages);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<opencl::Buffer> berths, Berths(BerthBytes(passengers)));
  absl::Status status = Enqueue(passengers, **berths, kind, Purpose::kRound);
  // Also after a failure, for what was enqueued before it.
  ASSIGN_OR_RETURN(const cl::Event done, opencl::Queues::MarkOn(device_.queues().aside()));
  // A crowd that asks the driver often would hold up the next leader.
  using Haste = opencl::Queues::Haste;
  const Arrival arrival = {done, berths, kind == Kind::kPacked ? Haste::kLazy : Haste::kPrompt};
  for (Ticket* ticket : round) ticket->passenger.arrival = arrival;
  return status;
}

absl::StatusOr<std::shared_ptr<opencl::Buffer>> Convoy::Berths(int64_t bytes) {
  std::shared_ptr<opencl::Buffer> berths = berths_.lock();
  if (berths != nullptr && bytes <= berths_bytes_) return berths;
  opencl::Queues& queues = device_.queues();
  // The pool knows of the compute queue alone, both for the old buffer and for the new.
  ASSIGN_OR_RETURN(const cl::Event idle, opencl::Queues::MarkOn(queues.aside()));
  RETURN_IF_ERROR(queues.Wait(idle));
  ASSIGN_OR_RETURN(opencl::Buffer buffer, device_.pool().Acquire(bytes));
  RETURN_IF_ERROR(queues.Finish());
  berths_ = berths = std::make_shared<opencl::Buffer>(std::move(buffer));
  berths_bytes_ = bytes;
  return berths;
}

absl::Status Convoy::Enqueue(const std::vector<const Passenger*>& passengers,
                             const cl::Buffer& berths, Kind kind, Purpose purpose) {
  const bool round = purpose == Purpose::kRound;
  cl::CommandQueue& queue = round ? device_.queues().aside() : device_.queues().compute();
  ASSIGN_OR_RETURN(ConvoyKernels kernels, ConvoyKernels::Create(device_, queue, berths,
                                                                ShapeOf(passengers), kind, !round));
  int evaluations = 0;
  for (int row = 0; const Passenger* passenger : passengers) {
    RETURN_IF_ERROR(kernels.Embark(row++, passenger->state, passenger->voyage));
    evaluations = std::max(evaluations, passenger->voyage.evaluations);
  }
  const int half = evaluations / 2 + 1;
  RETURN_IF_ERROR(kernels.Step(0, half));
  if (round) {
    ASSIGN_OR_RETURN(nearly_done_, opencl::Queues::MarkOn(queue));
  }
  RETURN_IF_ERROR(kernels.Step(half, evaluations));
  for (int row = 0; const Passenger* passenger : passengers) {
    RETURN_IF_ERROR(kernels.Disembark(row++, passenger->state));
  }
  return absl::OkStatus();
}

}  // namespace orrery::physics
