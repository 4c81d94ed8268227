// Prints, as JSON, the latency and rate of checked copies between ordinary memory and the first
// device: the copies that a split job makes.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

#include "base/status_macros.h"
#include "server/opencl/device.h"

namespace orrery::opencl {
namespace {

constexpr size_t kBytes = 32 << 20;
constexpr int kRepeats = 21;

absl::StatusOr<double> MedianSeconds(Device& device, bool up, size_t bytes) {
  ASSIGN_OR_RETURN(const Buffer buffer, device.pool().Acquire(bytes));
  std::vector<std::byte> host(bytes, std::byte{1});
  std::vector<double> seconds;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(up ? device.transfer().Upload(host, buffer)
                       : device.transfer().Download(buffer, host));
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[kRepeats / 2];
}

absl::Status Measure() {
  const std::vector<DeviceInfo> devices = Discover().devices;
  if (devices.empty()) return absl::NotFoundError("there is no OpenCL device");
  ASSIGN_OR_RETURN(const auto device, Device::Open(devices[0], DefaultCacheFolder()));
  for (const bool up : {true, false}) {
    ASSIGN_OR_RETURN(const double latency, MedianSeconds(*device, up, 8));
    ASSIGN_OR_RETURN(const double seconds, MedianSeconds(*device, up, kBytes));
    const char* way = up ? "\"up" : "\"down";
    std::cout << (up ? "{" : "") << way << "_latency_s\": " << latency << ", " << way
              << "_bytes_per_s\": " << kBytes / (seconds - latency) << (up ? ", " : "}\n");
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace orrery::opencl

int main() {
  const absl::Status status = orrery::opencl::Measure();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
