#include "server/worker/main.h"

#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "absl/strings/str_cat.h"
#include "server/protocol/launch.h"
#include "server/worker/self_test.h"
#include "server/worker/serve.h"

namespace orrery::worker {
namespace {

v1::Device Describe(const opencl::DeviceInfo& info) {
  v1::Device device;
  device.set_id(info.id);
  device.set_index(info.index);
  device.set_name(info.name);
  device.set_platform(info.platform);
  device.set_driver_version(info.driver_version);
  device.set_kind(info.is_cpu ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_GPU);
  device.set_memory_bytes(info.memory_bytes);
  device.set_max_buffer_bytes(info.max_buffer_bytes);
  device.set_compute_units(info.compute_units);
  device.set_float64(info.float64);
  return device;
}

void Probe(Link& link) {
  const opencl::Discovery found = opencl::Discover();
  protocol::Report report;
  protocol::Inventory& inventory = *report.mutable_inventory();
  for (const opencl::DeviceInfo& info : found.devices) *inventory.add_devices() = Describe(info);
  for (const std::string& warning : found.warnings) inventory.add_warnings(warning);
  link.Send(report);
}

// Returns only if the device cannot be used.
absl::Status Work(const std::string& device_id, Link& link) {
  const std::vector<opencl::DeviceInfo> devices = opencl::Discover().devices;
  const auto info = std::ranges::find(devices, device_id, &opencl::DeviceInfo::id);
  if (info == devices.end()) {
    return absl::NotFoundError(absl::StrCat("OpenCL no longer lists device ", device_id));
  }
  RETURN_IF_ERROR(opencl::CheckAbilities(*info));
  ASSIGN_OR_RETURN(const Tunings tunings, ReadTunings(TuningsPath()));
  ASSIGN_OR_RETURN(std::unique_ptr<opencl::Device> opened,
                   opencl::Device::Open(*info, opencl::DefaultCacheFolder()));
  // Never closed: a driver that has just failed may hang there.
  Workshop workshop = {*opened.release(), link, tunings, Describe(*info)};
  RETURN_IF_ERROR(TestMemory(workshop.device));
  ASSIGN_OR_RETURN(const double mixed,
                   TestForces(workshop.device, tunings, physics::Precision::kMixed));
  ASSIGN_OR_RETURN(const double wide,
                   TestForces(workshop.device, tunings, physics::Precision::kDouble));
  RETURN_IF_ERROR(TestShortCuts(workshop.device, tunings));
  workshop.description.set_mixed_interactions_per_second(mixed);
  workshop.description.set_double_interactions_per_second(wide);
  workshop.device.pool().Trim();
  malloc_trim(0);

  protocol::Report report;
  *report.mutable_ready()->mutable_device() = workshop.description;
  link.Send(report);
  Serve(protocol::kSocketDescriptor, workshop);
}

// Even a worker that is stuck in its driver must not outlive the server.
void ExitWithServer() {
  pollfd socket = {.fd = protocol::kSocketDescriptor, .events = POLLRDHUP};
  while (poll(&socket, 1, -1) <= 0) continue;
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void RunIfWorker(int argc, char** argv) {
  const bool probe = argc == 2 && std::string_view(argv[1]) == protocol::kProbeArgument;
  const bool work = argc == 3 && std::string_view(argv[1]) == protocol::kWorkerArgument;
  if (!probe && !work) return;
  prctl(PR_SET_NAME, "orrery-worker");
  // A stop of the whole process group is the server's to handle: it asks for checkpoints first.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Large arrays go back to the system when freed, or they would look like a leak.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_ARENA_MAX, 2);
  std::thread(ExitWithServer).detach();

  Link link(protocol::kSocketDescriptor);
  if (work) link.Fail(Work(argv[2], link));
  Probe(link);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace orrery::worker
