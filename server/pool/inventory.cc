#include "server/pool/inventory.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/notification.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/pool/process.h"
#include "server/protocol/launch.h"

namespace orrery::pool {
namespace {

constexpr char kInstallAdvice[] =
    "Install the OpenCL driver of the GPU, or PoCL to run on the CPU (on Debian: apt install "
    "pocl-opencl-icd), and check with `clinfo -l`";

bool IsGpu(const v1::Device& device) { return device.kind() == v1::DEVICE_KIND_GPU; }

// What the machine has, as the end of an error message.
std::string Describe(const protocol::Inventory& inventory) {
  std::string text;
  for (const v1::Device& device : inventory.devices()) {
    absl::StrAppend(&text, text.empty() ? " This machine has " : ", ", device.index(), ": ",
                    device.name(), IsGpu(device) ? " (GPU)" : " (CPU)");
  }
  if (!text.empty()) text += '.';
  for (const std::string& warning : inventory.warnings()) absl::StrAppend(&text, " ", warning);
  return text;
}

absl::StatusOr<std::set<int>> ParseIndices(const std::string& list,
                                           const protocol::Inventory& inventory) {
  std::set<int> indices;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    int index = 0;
    if (!absl::SimpleAtoi(item, &index)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--devices ", Quoted(list), ": expected all, gpu, cpu, none, or indices such as 0,2"));
    }
    if (std::ranges::count(inventory.devices(), index, &v1::Device::index) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("--devices: there is no device ", index, ".", Describe(inventory)));
    }
    indices.insert(index);
  }
  return indices;
}

}  // namespace

absl::StatusOr<protocol::Inventory> Probe(absl::Duration timeout) {
  absl::Notification news;
  const auto wake = [&] {
    if (!news.HasBeenNotified()) news.Notify();
  };
  ASSIGN_OR_RETURN(const auto process, Process::Spawn({protocol::kProbeArgument}, wake));
  news.WaitForNotificationWithTimeout(timeout);
  const Process::News answer = process->Take();
  std::string how = absl::StrCat("gave no answer in ", absl::FormatDuration(timeout));
  if (answer.exit) how = answer.exit->how;
  if (!answer.reports.empty()) {
    if (answer.reports.front().has_inventory()) return answer.reports.front().inventory();
    how = absl::StrCat("failed: ", answer.reports.front().fault().message());
  }
  return absl::UnavailableError(absl::StrCat(
      "the process that lists the OpenCL devices ", how,
      ". A driver is broken: check with `clinfo -l`, and repair it or remove its file from "
      "/etc/OpenCL/vendors"));
}

absl::StatusOr<std::vector<v1::Device>> SelectDevices(const protocol::Inventory& inventory,
                                                      const Options& options) {
  std::vector<v1::Device> devices(inventory.devices().begin(), inventory.devices().end());
  if (devices.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("no OpenCL device was found. ", kInstallAdvice, ".", Describe(inventory)));
  }
  const auto is_useful_gpu = [](const v1::Device& d) { return IsGpu(d) && d.float64(); };
  const bool all = options.devices == "all";
  if (options.devices == "gpu" ||
      (all && options.prefer_gpus && std::ranges::any_of(devices, is_useful_gpu))) {
    std::erase_if(devices, std::not_fn(IsGpu));
  } else if (options.devices == "cpu") {
    std::erase_if(devices, IsGpu);
  } else if (!all) {
    ASSIGN_OR_RETURN(const std::set<int> indices, ParseIndices(options.devices, inventory));
    std::erase_if(devices, [&](const v1::Device& d) { return !indices.contains(d.index()); });
  }
  if (devices.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("--devices ", options.devices, ": no OpenCL device of that kind was found. ",
                     kInstallAdvice, "; or pass --devices all.", Describe(inventory)));
  }
  if (std::ranges::none_of(devices, &v1::Device::float64)) {
    return absl::FailedPreconditionError(
        absl::StrCat("no chosen OpenCL device computes in float64, which every job needs. ",
                     kInstallAdvice, ".", Describe(inventory)));
  }
  return devices;
}

}  // namespace orrery::pool
