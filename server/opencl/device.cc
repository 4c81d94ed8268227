#include "server/opencl/device.h"

#include "base/status_macros.h"

namespace orrery::opencl {

absl::StatusOr<std::unique_ptr<Device>> Device::Open(const DeviceInfo& info,
                                                     const std::filesystem::path& cache_folder) {
  ASSIGN_OR_RETURN(std::unique_ptr<Queues> queues, Queues::Create(info));
  std::unique_ptr<Device> device(new Device(std::move(queues), cache_folder));
  ASSIGN_OR_RETURN(device->transfer_,
                   Transfer::Create(*device->queues_, device->pool_, device->programs_));
  return device;
}

}  // namespace orrery::opencl
