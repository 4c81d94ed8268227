#include "server/worker/link.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "server/protocol/channel.h"

namespace orrery::worker {
namespace {

// Without files and shared memory, which come and go with the page cache and with teams.
int64_t PrivateResidentBytes() {
  int64_t size = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

}  // namespace

void Link::Send(const protocol::Report& report) {
  const absl::MutexLock lock(&mutex_);
  if (!protocol::Send(socket_, report).ok()) std::_Exit(EXIT_SUCCESS);
}

void Link::SendWithStatus(protocol::Report report, opencl::Device& device) {
  // Under the lock, so that totals never arrive out of order.
  const absl::MutexLock lock(&mutex_);
  const opencl::BufferPool::Statistics pool = device.pool().statistics();
  const int64_t for_jobs = counters_.host_bytes;
  const int64_t rest = std::max<int64_t>(
      0, PrivateResidentBytes() - for_jobs - (device.info().is_cpu ? pool.bytes : 0));
  // Jobs count what they may hold. Less than an idle worker's would look like growth afterwards.
  if (for_jobs == 0) least_idle_bytes_ = std::min(rest, least_idle_bytes_.value_or(rest));
  protocol::Status& status = *report.mutable_status();
  status.set_ticks(device.queues().ticks());
  status.set_interactions(counters_.interactions);
  status.set_steps(counters_.steps);
  status.set_buffer_allocations(pool.allocations);
  status.set_buffer_reuses(pool.reuses);
  status.set_device_bytes(pool.bytes);
  status.set_unaccounted_bytes(std::max(rest, least_idle_bytes_.value_or(0)));
  if (!protocol::Send(socket_, report).ok()) std::_Exit(EXIT_SUCCESS);
}

void Link::Fail(const absl::Status& cause) {
  protocol::Report report;
  report.mutable_fault()->set_message(std::string(cause.message()));
  Send(report);
  std::_Exit(EXIT_FAILURE);  // A broken driver's destructors may hang.
}

}  // namespace orrery::worker
