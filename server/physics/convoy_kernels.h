// The kernels of kernels/convoy, and how each is launched.
#ifndef ORRERY_SERVER_PHYSICS_CONVOY_KERNELS_H_
#define ORRERY_SERVER_PHYSICS_CONVOY_KERNELS_H_

#include <array>

#include "server/physics/force_solver.h"
#include "server/physics/state.h"

namespace orrery::physics {

// Voyage of kernels/convoy/berth.cl, member for member.
struct Voyage {
  KernelUnits units;
  Vector centre_velocity;
  double start;
  double time_step;
  std::array<double, 8> lengths;
  int64_t steps_taken;
  int64_t earlier_steps;
  int32_t count;
  int32_t stages;
  int32_t evaluations;
  int32_t padding;
};

struct RoundShape {
  Precision precision = Precision::kMixed;
  int systems = 0;
  int most_bodies = 0;  // In one of them.

  int64_t berth_bytes() const;
  bool CanBePacked(const opencl::DeviceInfo& info) const;
};

class ConvoyKernels {
 public:
  // By their files. kSpread and kPacked give the same bits, and take the shapes that can be packed.
  // kPacked has no potential.
  enum class Kind { kGeneral, kSpread, kPacked };

  // The queue and the berths must outlive it.
  static absl::StatusOr<ConvoyKernels> Create(opencl::Device& device, cl::CommandQueue& queue,
                                              const cl::Buffer& berths, RoundShape shape, Kind kind,
                                              bool with_potential);

  absl::Status Embark(int row, const State& state, const Voyage& voyage);
  // The evaluations from `begin` up to `end`, of every system that has them.
  absl::Status Step(int begin, int end);
  absl::Status Disembark(int row, const State& state);

 private:
  ConvoyKernels(cl::CommandQueue& queue, const cl::Buffer& berths, Kind kind)
      : queue_(queue), berths_(berths), kind_(kind) {}

  cl::CommandQueue& queue_;
  const cl::Buffer& berths_;
  Kind kind_;
  int room_ = 0;
  opencl::Grid grid_;
  opencl::Kernel embark_;
  opencl::Kernel step_;
  opencl::Kernel disembark_;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_CONVOY_KERNELS_H_
