// What a device must get right before it is given a job.
#ifndef ORRERY_SERVER_WORKER_SELF_TEST_H_
#define ORRERY_SERVER_WORKER_SELF_TEST_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/opencl/device.h"
#include "server/worker/tunings.h"

namespace orrery::worker {

// Writes known words, runs a kernel on them, and gets them back by a read and by a map.
absl::Status TestMemory(opencl::Device& device);

// Checks the real force kernel against the host, which also tries the device's fast inverse square
// root, and that its bits repeat. Returns its speed in interactions a second.
absl::StatusOr<double> TimeForces(opencl::Device& device, physics::Precision precision, int count,
                                  const physics::Tuning& tuning, absl::Duration least_time);

// The same, on as many bodies as fill the device for some milliseconds.
absl::StatusOr<double> TestForces(opencl::Device& device, const Tunings& tunings,
                                  physics::Precision precision);

// Checks the kernels for equal masses and for convoys against the host, if the device uses them.
absl::Status TestShortCuts(opencl::Device& device, const Tunings& tunings);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SELF_TEST_H_
