// The devices that a server uses.
#ifndef ORRERY_SERVER_POOL_POOL_H_
#define ORRERY_SERVER_POOL_POOL_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/metrics/metrics.h"
#include "server/pool/options.h"
#include "server/pool/supervisor.h"

namespace orrery::pool {

// Owns a supervisor for each chosen device; their addresses never change. Not thread-safe.
class Pool {
 public:
  // Probes the machine, which blocks, and chooses the devices. Their workers start at the first
  // Supervisor::Poll. Call it once.
  absl::Status Open(const Options& options, metrics::Metrics& metrics,
                    Supervisor::Listener& listener, const std::function<void()>& wake);

  const std::vector<std::unique_ptr<Supervisor>>& devices() const { return devices_; }
  // By Device.id, or by Device.index in decimal; null if there is none.
  Supervisor* Find(const std::string& id) const;

  // Whether the machine has a GPU, even one outside the pool or without a driver.
  bool machine_has_gpu() const { return machine_has_gpu_; }
  // Every device has passed or failed its first self-test.
  bool Tested() const;
  // UNAVAILABLE, with each device's trouble, if there are some and none is sound.
  absl::Status CheckHealth() const;

 private:
  std::vector<std::unique_ptr<Supervisor>> devices_;
  bool machine_has_gpu_ = false;
};

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_POOL_H_
