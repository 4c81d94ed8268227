#include "server/opencl/nap.h"

#include <algorithm>
#include <chrono>

#include "absl/time/clock.h"
#include "base/status_macros.h"

namespace orrery::opencl {
namespace {

constexpr double kShare = 0.85;
// A sleep can end this much late.
constexpr absl::Duration kLateness = absl::Microseconds(100);

}  // namespace

absl::Duration Nap::length() const {
  return std::max(absl::ZeroDuration(), kShare * std::ranges::min(recent_) - kLateness);
}

absl::Status Nap::Before(Queues& queues, absl::FunctionRef<absl::Status()> wait) {
  if (queues.info().is_cpu) return wait();  // Its waits do not poll.
  const auto start = std::chrono::steady_clock::now();
  if (const absl::Duration nap = length(); nap > absl::ZeroDuration()) {
    RETURN_IF_ERROR(Check(queues.compute().flush(), "flush a queue"));
    absl::SleepFor(nap);
  }
  absl::Status status = wait();
  Record(absl::FromChrono(std::chrono::steady_clock::now() - start));
  return status;
}

}  // namespace orrery::opencl
