// The shared memory through which the workers of one job exchange their sums.
#ifndef ORRERY_SERVER_POOL_EXCHANGE_H_
#define ORRERY_SERVER_POOL_EXCHANGE_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace orrery::pool {

// An empty file in memory. It has no name in any folder, so not even kill -9 leaves it behind, and
// a container's small /dev/shm does not bound it.
struct Exchange {
  Descriptor descriptor;
  std::string path;  // Opens it from our child processes, while the descriptor lives.
};

absl::StatusOr<Exchange> CreateExchange();

}  // namespace orrery::pool

#endif  // ORRERY_SERVER_POOL_EXCHANGE_H_
