// What a device must get right before it is given a job.
#ifndef ORRERY_SERVER_WORKER_SELF_TEST_H_
#define ORRERY_SERVER_WORKER_SELF_TEST_H_

#include "absl/status/statusor.h"
#include "server/opencl/device.h"
#include "server/physics/force_solver.h"

namespace orrery::worker {

// Writes known words, runs a kernel on them, and gets them back by a read and by a map.
absl::Status TestMemory(opencl::Device& device);

// Checks the real force kernel against the host, which also tries the device's fast inverse square
// root, and returns its speed in interactions a second.
absl::StatusOr<double> TestForces(opencl::Device& device, physics::Precision precision);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SELF_TEST_H_
