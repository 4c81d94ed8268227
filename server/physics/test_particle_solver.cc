#include "server/physics/test_particle_solver.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {
namespace {

// Sources are summed in runs of this many, however the work is cut.
constexpr int kRunSources = 4096;
// Work is shared out in rows of this many bodies.
constexpr int kRowBodies = 256;
constexpr int kSourceBytes = 6 * sizeof(double);

class TestParticleSolver : public DivisibleSolver {
 public:
  explicit TestParticleSolver(State& state) : state_(state), device_(state.device) {}

  absl::Status Prepare(double least_mass) {
    const opencl::ProgramKey key =
        WithSoftening(Float64Program("test_particles.cl", device_.info()), state_);
    width_ = key.defines.at("WIDTH");
    ASSIGN_OR_RETURN(gather_, device_.programs().AcquireKernel(key, "gather_sources"));
    ASSIGN_OR_RETURN(pull_, device_.programs().AcquireKernel(key, "pull_of_sources"));

    std::vector<double> masses(state_.count);
    RETURN_IF_ERROR(device_.transfer().Download(state_.mass, opencl::WritableBytes(masses)));
    std::vector<cl_int> bodies;
    for (int i = 0; i < state_.count; ++i) {
      if (masses[i] > 0 && masses[i] >= least_mass) bodies.push_back(i);
    }
    source_count_ = static_cast<int>(bodies.size());
    bodies.resize(source_count_ + 2 - source_count_ % 2);  // Copies are of one word or more.
    ASSIGN_OR_RETURN(bodies_, device_.pool().Acquire(opencl::Bytes(bodies).size()));
    ASSIGN_OR_RETURN(sources_, device_.pool().Acquire(bodies.size() * kSourceBytes));
    return device_.transfer().Upload(opencl::Bytes(bodies), bodies_);
  }

  absl::Status Accumulate(const Evaluation& evaluation, double begin, double end) override {
    opencl::Queues& queues = device_.queues();
    const KernelUnits units = UnitsAt(0, state_.scales, state_.gravity);
    if (source_count_ > 0) {
      RETURN_IF_ERROR(queues.Launch(gather_, opencl::Grid::Over(source_count_), *state_.position,
                                    *state_.mass, state_.count, units, *bodies_, source_count_,
                                    *sources_));
    }
    const opencl::Buffer& levels = evaluation.least_level > 0 ? state_.step_level : bodies_;
    const double row_work = TestParticleWork(kRowBodies, std::min(source_count_, kRunSources));
    const int start = Cut(begin);
    const int last = Cut(end);
    for (int first = start, size = 0; first < last; first += size) {
      const double rows =
          std::max<double>(state_.throttle.budget() / row_work, 4 * device_.info().compute_units);
      size = static_cast<int>(std::min<double>(last - first, std::floor(rows) * kRowBodies));
      for (int run = 0; run == 0 || run < source_count_; run += kRunSources) {
        const int sources = std::min(kRunSources, source_count_ - run);
        RETURN_IF_ERROR(queues.Launch(pull_, opencl::Grid::Over((size - 1) / width_ + 1),
                                      *state_.position, *state_.mass, state_.count, units,
                                      *sources_, run, run + sources, first, first + size, *levels,
                                      evaluation.least_level, *state_.field));
        RETURN_IF_ERROR(state_.throttle.Launched(TestParticleWork(size, sources)));
      }
      state_.evaluated = static_cast<double>(first + size - start) / (last - start);
    }
    return absl::OkStatus();
  }

  double Snap(double place) const override {
    return Cut(place) / static_cast<double>(state_.count);
  }

  int FirstBody(double /*begin*/) const override { return 0; }

  absl::Status TakeSums(double begin, double end, std::span<std::byte> sums) override {
    return device_.transfer().Download(state_.field, sums.first(Byte(end) - Byte(begin)),
                                       Byte(begin));
  }

  absl::Status AddSums(double begin, double end, std::span<const std::byte> sums) override {
    return device_.transfer().Upload(sums.first(Byte(end) - Byte(begin)), state_.field,
                                     Byte(begin));
  }

  absl::Status Finish(const Evaluation& /*evaluation*/) override { return absl::OkStatus(); }

 private:
  int Cut(double place) const {
    if (place >= 1) return state_.count;
    return std::min<int64_t>(state_.count,
                             std::llround(place * state_.count / kRowBodies) * kRowBodies);
  }

  size_t Byte(double place) const { return Cut(place) * sizeof(Field); }

  State& state_;
  opencl::Device& device_;
  int width_ = 1;
  int source_count_ = 0;
  opencl::Kernel gather_;
  opencl::Kernel pull_;
  opencl::Buffer bodies_;  // The sources' numbers.
  opencl::Buffer sources_;
};

}  // namespace

double TestParticleWork(int count, int sources) {
  // A one-sided pair in float64 takes four interactions, and moving a body some pairs more.
  return 4.0 * count * (sources + 8);
}

absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeTestParticleSolver(State& state,
                                                                        double least_mass) {
  auto solver = std::make_unique<TestParticleSolver>(state);
  RETURN_IF_ERROR(solver->Prepare(least_mass));
  return solver;
}

}  // namespace orrery::physics
