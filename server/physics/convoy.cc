#include "server/physics/convoy.h"

#include <algorithm>
#include <bit>

#include "absl/time/clock.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr int kConvoyTeams = 4;
constexpr int kBerthHeadBytes = 256;
constexpr int kBerthBodyBytes = 192;
// A job that joins or leaves waits for a round or two.
constexpr double kRoundShareOfBatch = 0.25;
// In company, rounds are shorter still: a job that loads or ends waits for many of them.
constexpr double kMostLoneLaunches = 1024;
constexpr double kMostSharedLaunches = 96;

// More targets a work-group share more reads, but few bodies then leave the device half empty.
int TargetsFor(int64_t bodies, int compute_units) {
  return bodies < 24 * compute_units ? 2 : bodies < 96 * compute_units ? 4 : 8;
}

// A round's berths are all as large as the largest, so sizes must be within a factor of two.
bool AreAlike(const Convoy::Passenger& one, const Convoy::Passenger& other) {
  const auto size = [](const State& state) { return std::bit_ceil<unsigned>(state.count); };
  return one.precision == other.precision && size(one.state) == size(other.state);
}

// Bodies in each berth.
int Room(const std::vector<const Convoy::Passenger*>& passengers) {
  int most = 0;
  for (const auto* passenger : passengers) most = std::max(most, passenger->state.count);
  return (most + 31) / 32 * 32;
}

// Rounded up, so that the buffer seldom has to grow.
int64_t BerthBytes(const std::vector<const Convoy::Passenger*>& passengers) {
  return static_cast<int64_t>(std::bit_ceil(passengers.size())) *
         (kBerthHeadBytes + Room(passengers) * kBerthBodyBytes);
}

opencl::ProgramKey ConvoyProgram(Precision precision, int targets, bool with_potential) {
  return {"convoy.cl",
          {{"REAL_BITS", precision == Precision::kMixed ? 32 : 64},
           {"WIDTH", 1},
           {"POTENTIAL", with_potential},
           {"TARGETS", targets},
           {"TEAMS", kConvoyTeams},
           {"HEAD_BYTES", kBerthHeadBytes},
           {"BODY_BYTES", kBerthBodyBytes}}};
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
  return Enqueue({&passenger}, *berth, Purpose::kSurvey);
}

absl::Status Convoy::AwaitRound() {
  constexpr absl::Duration kLongWait = absl::Milliseconds(40);
  if (nearly_done_() == nullptr) return absl::OkStatus();
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(device_.queues().Wait(nearly_done_));
  const double excess = absl::FDivDuration(absl::Now() - start, kLongWait);
  slowdown_ = std::clamp(slowdown_ * std::max(excess, 0.9), 1.0, kMostLoneLaunches);
  return absl::OkStatus();
}

absl::Status Convoy::Lead(const Passenger& leader, std::vector<Ticket*>& round) {
  RETURN_IF_ERROR(AwaitRound());
  double work = 0;
  {
    const absl::MutexLock lock(&mutex_);
    for (Ticket* ticket : line_) {
      if (!AreAlike(ticket->passenger, leader)) continue;
      round.push_back(ticket);
      work += std::pow(ticket->passenger.state.count, 2);
    }
  }
  const double most = round.size() == 1 ? kMostLoneLaunches : kMostSharedLaunches;
  const int launches = static_cast<int>(
      std::min(most, kRoundShareOfBatch * leader.state.throttle.budget() / (work * slowdown_)));
  std::vector<const Passenger*> passengers;
  for (Ticket* ticket : round) {
    Voyage& voyage = ticket->passenger.voyage;
    voyage.launches =
        std::min(voyage.launches, std::max(1, launches / voyage.stages) * voyage.stages);
    passengers.push_back(&ticket->passenger);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<opencl::Buffer> berths, Berths(BerthBytes(passengers)));
  absl::Status status = Enqueue(passengers, **berths, Purpose::kRound);
  // Also after a failure, for what was enqueued before it.
  ASSIGN_OR_RETURN(const cl::Event done, opencl::Queues::MarkOn(device_.queues().aside()));
  for (Ticket* ticket : round) ticket->passenger.arrival = {done, berths};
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
                             const cl::Buffer& berths, Purpose purpose) {
  int launches = 0;
  int64_t bodies = 0;
  for (const Passenger* passenger : passengers) {
    launches = std::max(launches, passenger->voyage.launches);
    bodies += passenger->state.count;
  }
  const int rows = static_cast<int>(passengers.size());
  const int room = Room(passengers);
  const bool round = purpose == Purpose::kRound;

  const int targets = TargetsFor(bodies, device_.info().compute_units);
  const opencl::ProgramKey key = ConvoyProgram(passengers[0]->precision, targets, !round);
  ASSIGN_OR_RETURN(cl::Kernel embark, device_.programs().MakeKernel(key, "embark"));
  ASSIGN_OR_RETURN(cl::Kernel step, device_.programs().MakeKernel(key, "step_systems"));
  ASSIGN_OR_RETURN(cl::Kernel disembark, device_.programs().MakeKernel(key, "disembark"));

  using opencl::Queues;
  cl::CommandQueue& queue = round ? device_.queues().aside() : device_.queues().compute();
  for (int row = 0; row < rows; ++row) {
    const State& state = passengers[row]->state;
    RETURN_IF_ERROR(Queues::LaunchOn(queue, embark, {1, GroupSize(device_.info())}, berths, room,
                                     row, passengers[row]->voyage, *state.position, *state.velocity,
                                     *state.mass, *state.field));
  }
  const opencl::Grid grid = {room / (kConvoyTeams * targets), kConvoyTeams * 32, rows};
  for (int launch = 0; launch < launches; ++launch) {
    RETURN_IF_ERROR(Queues::LaunchOn(queue, step, grid, berths, room, launch));
    if (round && launch == launches / 2) {
      ASSIGN_OR_RETURN(nearly_done_, Queues::MarkOn(queue));
    }
  }
  for (int row = 0; row < rows; ++row) {
    const State& state = passengers[row]->state;
    RETURN_IF_ERROR(Queues::LaunchOn(queue, disembark, opencl::Grid::Over(state.count), berths,
                                     room, row, *state.position, *state.velocity, *state.field,
                                     *state.fault));
  }
  return absl::OkStatus();
}

}  // namespace orrery::physics
