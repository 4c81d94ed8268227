// Finds the machine's OpenCL devices. This loads the drivers.
#ifndef ORRERY_SERVER_OPENCL_DISCOVERY_H_
#define ORRERY_SERVER_OPENCL_DISCOVERY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/opencl/bindings.h"

namespace orrery::opencl {

struct DeviceInfo {
  cl::Device handle;
  std::string id;  // Survives renumbering.
  int index = 0;
  std::string name;
  std::string vendor;
  std::string platform;
  std::string driver_version;
  bool is_cpu = false;
  int64_t memory_bytes = 0;  // Less a share for the driver.
  int64_t max_buffer_bytes = 0;
  int compute_units = 0;
  int64_t max_group_size = 0;
  int64_t local_bytes = 0;
  int float_width = 1;   // Of native vectors; 1 on a GPU.
  bool float64 = false;  // With 64-bit atomics: all that our kernels need.
  bool nvidia_ptx = false;
};

struct Discovery {
  std::vector<DeviceInfo> devices;  // GPUs first.
  std::vector<std::string> warnings;
};

// Registers NVIDIA's driver if the machine has it unregistered, unless OCL_ICD_VENDORS is set.
// Call it before any other use of OpenCL, and before starting threads.
Discovery Discover();

// FAILED_PRECONDITION, and what it lacks, for a device that cannot run our kernels.
absl::Status CheckAbilities(const DeviceInfo& info);

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_DISCOVERY_H_
