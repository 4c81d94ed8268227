// Why a job waits, in words for its user.
#ifndef ORRERY_SERVER_SCHEDULER_REASONS_H_
#define ORRERY_SERVER_SCHEDULER_REASONS_H_

#include <string>

#include "server/scheduler/state.h"

namespace orrery::scheduler {

// For a runnable job that is not running. The cost does not depend on the length of the queues.
std::string WhyWaiting(const State& state, const Entry& entry);

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_REASONS_H_
