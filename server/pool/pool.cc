#include "server/pool/pool.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "proto/device_ids.h"
#include "server/pool/inventory.h"

namespace orrery::pool {

absl::Status Pool::Open(const Options& options, metrics::Metrics& metrics,
                        Supervisor::Listener& listener, const std::function<void()>& wake) {
  if (options.devices == "none") return absl::OkStatus();
  ASSIGN_OR_RETURN(const protocol::Inventory inventory, Probe(options.start_timeout));
  ASSIGN_OR_RETURN(const std::vector<v1::Device> chosen, SelectDevices(inventory, options));
  for (const std::string& warning : inventory.warnings()) {
    LogWarning("a device cannot be used", {{"cause", warning}});
  }
  machine_has_gpu_ =
      !inventory.warnings().empty() ||
      std::ranges::count(inventory.devices(), v1::DEVICE_KIND_GPU, &v1::Device::kind) > 0;
  for (v1::Device device : chosen) {
    device.set_id(DeviceIdOn(options.server_name, device.id()));
    devices_.push_back(std::make_unique<Supervisor>(device, options, metrics, listener, wake));
  }
  return absl::OkStatus();
}

Supervisor* Pool::Find(const std::string& id) const {
  const auto found = std::ranges::find_if(devices_, [&](const auto& supervisor) {
    return supervisor->device().id() == id || absl::StrCat(supervisor->device().index()) == id;
  });
  return found == devices_.end() ? nullptr : found->get();
}

bool Pool::Tested() const { return std::ranges::all_of(devices_, &Supervisor::tested); }

absl::Status Pool::CheckHealth() const {
  if (devices_.empty() || std::ranges::any_of(devices_, &Supervisor::sound))
    return absl::OkStatus();
  std::string message = "no device works";
  for (const auto& supervisor : devices_) {
    absl::StrAppend(&message, "; ", supervisor->device().name(), ": ",
                    supervisor->device().state_reason());
  }
  return absl::UnavailableError(message);
}

}  // namespace orrery::pool
