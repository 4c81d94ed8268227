#include "server/physics/direct_solver.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "server/physics/test_particle_solver.h"

namespace orrery::physics {
namespace {

using opencl::Buffer;
using opencl::Grid;

// A repaired body costs about this many times its share of a sweep.
constexpr double kRepairCost = 4;
// Up to this many launches would repair every body: then it is not worth asking how many need it.
constexpr int kBlindRepairLaunches = 4;

// In the second dimension of a launch.
constexpr int64_t kMostGroups = 65535;

// Sums lie in blocks of this many bodies.
constexpr int kBlock = 32;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Partial sums are the overflow flags, the high integers and, in double, the low ones. Flags add up
// as words too, as long as fewer than 256 devices raise one.
std::vector<size_t> PartBytes(size_t count, Precision precision) {
  const size_t padded = DivideUp(count, kBlock) * kBlock;
  std::vector<size_t> bytes(precision == Precision::kDouble ? 3 : 2, 4 * padded * sizeof(int64_t));
  bytes[0] = padded;
  return bytes;
}

// The work is a triangle: each body is paired with those after it.
class DirectSolver : public DivisibleSolver {
 public:
  DirectSolver(State& state, Precision precision, const Tuning& tuning)
      : state_(state), queues_(state.device.queues()), precision_(precision), tuning_(tuning) {}

  absl::Status Prepare() {
    if (precision_ == Precision::kMixed && state_.dominant_mass) {
      ASSIGN_OR_RETURN(dominant_, MakeTestParticleSolver(state_, *state_.dominant_mass));
    }
    opencl::ProgramCache& programs = state_.device.programs();
    for (const bool with_potential : {false, true}) {
      const opencl::ProgramKey key = SweepProgram(with_potential);
      ASSIGN_OR_RETURN(sweep_[with_potential], programs.AcquireKernel(key, "sweep"));
      ASSIGN_OR_RETURN(finish_[with_potential], programs.AcquireKernel(key, "finish"));
    }
    const opencl::ProgramKey repair =
        WithSoftening(Float64Program("repair.cl", queues_.info()), state_);
    ASSIGN_OR_RETURN(repair_, programs.AcquireKernel(repair, "repair"));
    ASSIGN_OR_RETURN(list_active_, programs.AcquireKernel(repair, "list_active"));
    ASSIGN_OR_RETURN(add_words_, programs.AcquireKernel({"words.cl"}, "add_words"));

    const size_t count = state_.count;
    for (const size_t bytes : PartBytes(count, precision_)) {
      ASSIGN_OR_RETURN(Buffer buffer, state_.device.pool().AcquireZeros(bytes));
      parts_.push_back({std::move(buffer), bytes});
    }
    ASSIGN_OR_RETURN(repairs_, state_.device.pool().AcquireZeros((2 + count) * sizeof(cl_int)));
    return absl::OkStatus();
  }

  absl::Status Evaluate(const Evaluation& evaluation) override {
    if (!evaluation.few_active) return DivisibleSolver::Evaluate(evaluation);
    turn_ = 1 - turn_;
    RETURN_IF_ERROR(queues_.Launch(list_active_, Grid::Over(state_.count), *state_.step_level,
                                   state_.count, evaluation.least_level, *repairs_, turn_));
    return Repair(evaluation);
  }

  absl::Status Accumulate(const Evaluation& evaluation, double begin, double end) override {
    const int tile = tuning_.tile;
    const int first_body = FirstBody(begin);
    const int end_body = FirstBody(end);
    const double total = WorkFrom(first_body) - WorkFrom(end_body);
    const int64_t end_tile = DivideUp(end_body, tile);
    double done = 0;
    // A launch is whole rows of tiles, or part of one row if that is over the budget.
    for (int64_t row = DivideUp(first_body, tile), group = 0; row < end_tile;) {
      const int64_t row_groups = DivideUp(state_.count - row * tile, tuning_.span);
      const double row_work = WorkFrom(row * tile) - WorkFrom((row + 1) * tile);
      const double budget = state_.throttle.budget();
      Grid grid = {.groups = row_groups - group, .group_size = tuning_.lanes ? 32 : 1};
      if (group == 0 && row_work <= budget && row_groups < kMostGroups / 2) {
        const double rows = total - done <= budget ? end_tile : budget / row_work;
        grid.rows = std::min<int64_t>(std::min<double>(rows, kMostGroups), end_tile - row);
      } else {
        const double groups = row_groups * budget / row_work;
        grid.groups = std::min<double>(grid.groups, std::max<double>(groups, ComputeUnits()));
      }
      grid.groups = std::min(grid.groups, kMostGroups);
      RETURN_IF_ERROR(Sweep(evaluation, grid, static_cast<int>(row), static_cast<int>(group)));
      const double work =
          (WorkFrom(row * tile) - WorkFrom((row + grid.rows) * tile)) * grid.groups / row_groups;
      group = (group + grid.groups) % row_groups;
      if (group == 0) row += grid.rows;
      done += work;
      state_.evaluated = done / total;
      RETURN_IF_ERROR(state_.throttle.Launched(work));
    }
    return absl::OkStatus();
  }

  double Snap(double place) const override { return 1 - WorkFrom(FirstBody(place)) / WorkFrom(0); }

  int FirstBody(double begin) const override {
    if (begin >= 1) return state_.count;
    const int granule = Granule(state_.count);
    const double body = state_.count * (1 - std::sqrt(1 - begin));
    return std::min<int64_t>(state_.count, std::llround(body / granule) * granule);
  }

  absl::Status TakeSums(double begin, double /*end*/, std::span<std::byte> sums) override {
    for (const Part& part : parts_) {
      const auto [start, bytes] = Tail(part, begin);
      RETURN_IF_ERROR(state_.device.transfer().Download(part.buffer, sums.first(bytes), start));
      RETURN_IF_ERROR(queues_.Clear(*part.buffer, start, bytes));
      sums = sums.subspan(bytes);
    }
    return absl::OkStatus();
  }

  absl::Status AddSums(double begin, double /*end*/, std::span<const std::byte> sums) override {
    for (const Part& part : parts_) {
      const auto [start, bytes] = Tail(part, begin);
      const cl_ulong words = bytes / sizeof(cl_ulong);
      RETURN_IF_ERROR(state_.device.transfer().Upload(sums.first(bytes), state_.field));
      RETURN_IF_ERROR(queues_.Launch(add_words_, Grid::Over(words), *part.buffer,
                                     cl_ulong{start / sizeof(cl_ulong)}, *state_.field, words));
      sums = sums.subspan(bytes);
    }
    return absl::OkStatus();
  }

  absl::Status Finish(const Evaluation& evaluation) override {
    if (dominant_ != nullptr) RETURN_IF_ERROR(dominant_->Accumulate({}, 0, 1));
    // Each partial sum rounds by up to half a quantum, and those errors add at random.
    const int bits = precision_ == Precision::kMixed ? 22 : 52 - 40;
    const double least = std::ldexp(std::sqrt(MaxPartialSums(state_.count)), bits);
    turn_ = 1 - turn_;
    RETURN_IF_ERROR(LaunchOnSums(finish_[evaluation.with_potential], Grid::Over(state_.count),
                                 evaluation, least, *state_.field, *repairs_, turn_));
    return Repair(evaluation);
  }

 private:
  struct Part {
    Buffer buffer;
    size_t bytes = 0;
  };

  opencl::ProgramKey SweepProgram(bool with_potential) const {
    const bool mixed = precision_ == Precision::kMixed;
    opencl::ProgramKey key = {
        .defines = {{"REAL_BITS", mixed ? 32 : 64}, {"POTENTIAL", with_potential}}};
    if (tuning_.lanes) {
      key.file = "sweep_lanes.cl";
      // The potential makes a turn longer, and the loop must fit the instruction cache.
      const int unroll = std::max(1, tuning_.unroll / (with_potential ? 2 : 1));
      key.defines.insert({{"WIDTH", 1},
                          {"TARGETS", tuning_.tile / 32},
                          {"UNROLL", unroll},
                          {"EQUAL_MASSES", state_.equal_masses}});
      key.register_limit = with_potential ? 0 : tuning_.register_limit;
    } else {
      key.file = "sweep_vectors.cl";
      key.defines.insert(
          {{"WIDTH", queues_.info().float_width / (mixed ? 1 : 2)}, {"TILE", tuning_.tile}});
    }
    if (dominant_ != nullptr) key.defines["DOMINANT"] = 1;
    if (state_.gravity.spline || state_.own_softening) key.register_limit = 0;
    return WithSoftening(key, state_);
  }

  KernelUnits UnitsOf(const Evaluation& evaluation) const {
    if (!evaluation.centre) return UnitsAt(evaluation.time, state_.scales, state_.gravity);
    return UnitsAt(0, {state_.scales.length, state_.scales.mass, *evaluation.centre},
                   state_.gravity);
  }

  int ComputeUnits() const { return queues_.info().compute_units; }

  // The interactions of the rows from `body` on.
  double WorkFrom(int64_t body) const {
    const auto rest = static_cast<double>(std::max<int64_t>(0, state_.count - body));
    return rest * rest;
  }

  // The start and size of what work from `begin` on can touch. It is never empty.
  std::pair<size_t, size_t> Tail(const Part& part, double begin) const {
    const size_t block = std::min(FirstBody(begin), state_.count - 1) / kBlock;
    const size_t start = part.bytes / DivideUp(state_.count, kBlock) * block;
    return {start, part.bytes - start};
  }

  // The first arguments are SWEEP_PARAMETERS of fixed_point.cl.
  template <typename... Rest>
  absl::Status LaunchOnSums(opencl::Kernel& kernel, Grid grid, const Evaluation& evaluation,
                            const Rest&... rest) {
    const double limit = std::ldexp(1.0, 62 - std::ilogb(MaxPartialSums(state_.count)));
    KernelUnits units = UnitsOf(evaluation);
    units.dominant_mass = static_cast<float>(state_.dominant_mass.value_or(0) / state_.scales.mass);
    return queues_.Launch(kernel, grid, *state_.position, *state_.mass, *parts_[1].buffer,
                          *parts_.back().buffer, *parts_[0].buffer, state_.count, limit, units,
                          rest...);
  }

  absl::Status Sweep(const Evaluation& evaluation, Grid grid, int row, int group) {
    opencl::Kernel& kernel = sweep_[evaluation.with_potential];
    if (!tuning_.lanes) return LaunchOnSums(kernel, grid, evaluation, tuning_.span, row, group);
    // sweep_lanes.cl has its rows in the first dimension, two by two.
    const int last_row = row + static_cast<int>(grid.rows) - 1;
    const int64_t folded_groups =
        grid.rows == 1
            ? grid.groups
            : DivideUp(2 * int64_t{state_.count} - int64_t{tuning_.tile} * (row + last_row),
                       tuning_.span) +
                  1;
    return LaunchOnSums(kernel, {DivideUp(grid.rows, 2), grid.group_size, folded_groups},
                        evaluation, tuning_.span, row, group, last_row);
  }

  absl::Status Repair(const Evaluation& evaluation) {
    const int count = state_.count;
    const int groups = (queues_.info().is_cpu ? 1 : 2) * ComputeUnits();
    const int per_launch = std::min<double>(
        count, std::max<double>(state_.throttle.budget() / kRepairCost / count, groups));
    const bool blind = DivideUp(count, per_launch) <= kBlindRepairLaunches;
    std::array<cl_int, 2> lengths = {count, count};
    if (!blind) {
      RETURN_IF_ERROR(state_.device.transfer().Download(repairs_, opencl::WritableBytes(lengths)));
    }
    for (int begin = 0; begin < lengths[turn_]; begin += per_launch) {
      if (!blind && begin > 0) RETURN_IF_ERROR(state_.throttle.EndBatch());
      RETURN_IF_ERROR(queues_.Launch(repair_, {groups, GroupSize(queues_.info())}, *state_.position,
                                     *state_.mass, count, UnitsOf(evaluation), *repairs_, turn_,
                                     begin, begin + per_launch, *state_.field));
    }
    return absl::OkStatus();
  }

  State& state_;
  opencl::Queues& queues_;
  const Precision precision_;
  const Tuning tuning_;
  std::array<opencl::Kernel, 2> sweep_;  // Without and with the potential.
  std::array<opencl::Kernel, 2> finish_;
  std::unique_ptr<DivisibleSolver> dominant_;  // The pull of the bodies that the sweep leaves out.
  opencl::Kernel repair_;
  opencl::Kernel list_active_;
  opencl::Kernel add_words_;
  std::vector<Part> parts_;
  Buffer repairs_;
  int turn_ = 0;  // See repair_list.cl.
};

}  // namespace

size_t DirectSumBytes(size_t count, Precision precision) {
  const std::vector<size_t> bytes = PartBytes(count, precision);
  return std::reduce(bytes.begin(), bytes.end());
}

absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeDirectSolver(State& state, Precision precision,
                                                                  const Tuning& tuning) {
  auto solver = std::make_unique<DirectSolver>(state, precision, tuning);
  RETURN_IF_ERROR(solver->Prepare());
  return solver;
}

}  // namespace orrery::physics
