#include "server/physics/plummer.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/physics/state.h"

namespace orrery::physics {
namespace {

using opencl::Buffer;
using opencl::Grid;

// Up to here the potential energy is summed by pairs; beyond, shells are good to about 0.2%.
constexpr int kPairSumBodies = 4096;
constexpr int kShells = 4096;
constexpr int kPartialSums = 4096;
constexpr int kBodiesBetweenPauses = 128 * kPartialSums;

// As sum_bodies writes them.
struct Sums {
  Vector position;
  double inverse_distances;
  Vector velocity;
  double speed2;
};

// The sum of 1 / r over pairs. Averaged over directions, a pair's is that of the outer body.
double InverseDistances(const std::vector<uint32_t>& shells) {
  double sum = 0;
  double inside = 0;
  for (int shell = 0; shell < kShells; ++shell) {
    const double bodies = shells[shell];
    sum += (inside + (bodies - 1) / 2) * bodies * (kShells / (shell + 0.5) - 1);
    inside += bodies;
  }
  return sum;
}

class PlummerMaker {
 public:
  PlummerMaker(opencl::Device& device, int count, const std::function<absl::Status()>& pause)
      : device_(device), count_(count), pause_(pause) {}

  absl::StatusOr<Sums> Draw(uint64_t seed) {
    std::vector<Sums> partial(std::min(count_, kPartialSums));
    std::vector<uint32_t> shells(kShells);
    opencl::BufferPool& pool = device_.pool();
    ASSIGN_OR_RETURN(position_, pool.Acquire(count_ * sizeof(Vector)));
    ASSIGN_OR_RETURN(velocity_, pool.Acquire(count_ * sizeof(Vector)));
    ASSIGN_OR_RETURN(const Buffer sums, pool.AcquireZeros(opencl::Bytes(partial).size()));
    ASSIGN_OR_RETURN(const Buffer counts, pool.AcquireZeros(opencl::Bytes(shells).size()));
    ASSIGN_OR_RETURN(cl::Kernel draw, Kernel("draw_bodies"));
    ASSIGN_OR_RETURN(cl::Kernel sum, Kernel("sum_bodies"));
    const int stride = static_cast<int>(partial.size());
    const bool by_pairs = count_ <= kPairSumBodies;
    RETURN_IF_ERROR(InParts([&](int first, int end) {
      RETURN_IF_ERROR(device_.queues().Launch(draw, Grid::Over(end - first), cl_ulong{seed}, first,
                                              end, *position_, *velocity_, *counts));
      RETURN_IF_ERROR(device_.queues().Launch(sum, Grid::Over(stride), *position_, *velocity_,
                                              first, end, stride, int{by_pairs}, *sums));
      return end < count_ ? device_.queues().Finish() : absl::OkStatus();
    }));
    RETURN_IF_ERROR(device_.transfer().Download(
        {{sums, opencl::Bytes(partial).size()}, {counts, opencl::Bytes(shells).size()}},
        {partial.data(), shells.data()}));
    Sums all = {.inverse_distances = by_pairs ? 0 : InverseDistances(shells)};
    for (const Sums& part : partial) {
      all = {all.position + part.position, all.inverse_distances + part.inverse_distances,
             all.velocity + part.velocity, all.speed2 + part.speed2};
    }
    return all;
  }

  absl::StatusOr<Bodies> Normalise(const Sums& sums) {
    const double mass = 1.0 / count_;
    const Vector x = mass * sums.position;
    const Vector v = mass * sums.velocity;
    const double binding = mass * mass * sums.inverse_distances;
    const double kinetic = (mass * sums.speed2 - Dot(v, v)) / 2;
    const cl_double4 move = {{x[0], x[1], x[2], count_ > 1 ? binding / 0.5 : 1}};
    const cl_double4 boost = {{v[0], v[1], v[2], count_ > 1 ? std::sqrt(0.25 / kinetic) : 1}};

    ASSIGN_OR_RETURN(cl::Kernel change, Kernel("centre_and_scale"));
    Bodies bodies;
    Motion& motion = bodies.motion;
    bodies.mass.reserve(count_);
    motion.position.reserve(count_);
    motion.velocity.reserve(count_);
    RETURN_IF_ERROR(InParts([&](int first, int end) {
      const Grid grid = Grid::Over(end - first);
      RETURN_IF_ERROR(device_.queues().Launch(change, grid, *position_, first, end, move));
      RETURN_IF_ERROR(device_.queues().Launch(change, grid, *velocity_, first, end, boost));
      bodies.mass.resize(end, mass);
      motion.position.resize(end);
      motion.velocity.resize(end);
      const size_t bytes = (end - first) * sizeof(Vector);
      const size_t start = first * sizeof(Vector);
      return device_.transfer().Download({{position_, bytes, start}, {velocity_, bytes, start}},
                                         {&motion.position[first], &motion.velocity[first]});
    }));
    return bodies;
  }

 private:
  absl::StatusOr<cl::Kernel> Kernel(const char* name) {
    opencl::ProgramKey key = Float64Program("plummer.cl", device_.info());
    key.defines["SHELLS"] = kShells;
    return device_.programs().MakeKernel(key, name);
  }

  absl::Status InParts(const std::function<absl::Status(int, int)>& work) {
    for (int64_t first = 0; first < count_; first += kBodiesBetweenPauses) {
      RETURN_IF_ERROR(pause_());
      RETURN_IF_ERROR(work(first, std::min<int64_t>(count_, first + kBodiesBetweenPauses)));
    }
    return absl::OkStatus();
  }

  opencl::Device& device_;
  const int count_;
  const std::function<absl::Status()>& pause_;
  Buffer position_;
  Buffer velocity_;
};

}  // namespace

absl::StatusOr<Bodies> MakePlummer(opencl::Device& device, int count, uint64_t seed,
                                   const std::function<absl::Status()>& pause) {
  PlummerMaker maker(device, count, pause);
  ASSIGN_OR_RETURN(const Sums sums, maker.Draw(seed));
  return maker.Normalise(sums);
}

}  // namespace orrery::physics
