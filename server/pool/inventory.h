// Which OpenCL devices the machine has, and which of them the operator wants.
#ifndef ORRERY_SERVER_POOL_INVENTORY_H_
#define ORRERY_SERVER_POOL_INVENTORY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "orrery/v1/device.pb.h"
#include "server/pool/options.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::pool {

// Asks a child process, so that this one never loads a driver. Blocks.
absl::StatusOr<protocol::Inventory> Probe(absl::Duration timeout);

// At least one device, by index; or an error that says what to do.
absl::StatusOr<std::vector<v1::Device>> SelectDevices(const protocol::Inventory& inventory,
                                                      const Options& options);

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_INVENTORY_H_
