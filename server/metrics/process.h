// What the system says about processes. A figure that cannot be read is 0.
#ifndef ORRERY_SERVER_METRICS_PROCESS_H_
#define ORRERY_SERVER_METRICS_PROCESS_H_

#include <cstdint>

namespace orrery::metrics {

int64_t ResidentBytes(int pid);

// Of this process.
int64_t OpenDescriptors();
double CpuSeconds();

}  // namespace orrery::metrics

#endif  // ORRERY_SERVER_METRICS_PROCESS_H_
