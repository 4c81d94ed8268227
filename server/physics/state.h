// A system on a device.
#ifndef ORRERY_SERVER_PHYSICS_STATE_H_
#define ORRERY_SERVER_PHYSICS_STATE_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/opencl/device.h"
#include "server/physics/scales.h"
#include "server/physics/throttle.h"
#include "server/physics/timeline.h"

namespace orrery::physics {

// What a job's solver and stepper both work on, from one thread. Values are float64, in the job's
// units.
struct State {
  // With the masses on the device, and no fault. `softenings` is empty unless bodies have their
  // own.
  static absl::StatusOr<std::unique_ptr<State>> Create(opencl::Device& device, Throttle& throttle,
                                                       std::span<const double> masses,
                                                       const Scales& scales, const Gravity& gravity,
                                                       std::span<const double> softenings = {});

  // The positions or the velocities.
  opencl::Region Vectors(const opencl::Buffer& buffer) const {
    return {buffer, count * sizeof(Vector)};
  }

  opencl::Device& device;
  Throttle& throttle;
  const int count;
  const Scales scales;
  const Gravity gravity;
  const bool own_softening;
  // The bodies' own softenings in rising order, if there are at most eight different ones.
  const std::vector<double> softening_classes;
  const bool equal_masses;  // And not 0.
  // A power of two that only a few bodies reach, each with a good share of all the mass; if any do.
  const std::optional<double> dominant_mass;

  // The field is that of the bodies alone: kicks add the external potentials.
  opencl::Buffer mass;        // double; then as many softenings, if bodies have their own.
  opencl::Buffer position;    // Vector
  opencl::Buffer velocity;    // Vector
  opencl::Buffer field;       // Field, to a multiple of 32; scratch space during an evaluation.
  opencl::Buffer fault;       // See kernels/fault.cl.
  opencl::Buffer step_level;  // uint8_t, to a multiple of 8; only with individual steps.
  opencl::Buffer externals;   // ExternalPotential; see SetExternals.
  int external_count = 0;

  Cursor cursor;
  double evaluated = 0;  // The share of the current force evaluation that has been enqueued.
  // A copy of the positions that a stepper began before its last evaluation, to overlap it.
  std::optional<opencl::Transfer::Reading> final_positions;
};

// The work-group size of kernels that sum within a group.
int GroupSize(const opencl::DeviceInfo& info);

// A float64 program with the defines of real.cl and group_sum.cl.
opencl::ProgramKey Float64Program(const std::string& file, const opencl::DeviceInfo& info);

// With the defines of softening.cl.
opencl::ProgramKey WithSoftening(opencl::ProgramKey key, const State& state);

// With the define of external.cl.
opencl::ProgramKey WithExternals(opencl::ProgramKey key, const State& state);

// Whether all have one mass, which is not 0.
bool AreEqual(std::span<const double> masses);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_STATE_H_
