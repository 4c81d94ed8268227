#include "server/pool/exchange.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"

namespace orrery::pool {

absl::StatusOr<Exchange> CreateExchange() {
  const int descriptor = memfd_create("orrery-exchange", MFD_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot create shared memory");
  return Exchange{Descriptor(descriptor), absl::StrCat("/proc/", getpid(), "/fd/", descriptor)};
}

}  // namespace orrery::pool
