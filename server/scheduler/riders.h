// Small jobs of one user that run on a device at the same time. One of them leads: it is ranked,
// charged and counted against the quota as if it ran alone. The others ride with it.
#ifndef ORRERY_SERVER_SCHEDULER_RIDERS_H_
#define ORRERY_SERVER_SCHEDULER_RIDERS_H_

#include <vector>

#include "server/scheduler/state.h"

namespace orrery::scheduler {

// A waiting job will get a seat beside the jobs that run on a device, so it may not stop them.
bool AwaitsSeat(const State& state, const Entry& entry, int index);

// Fills the free seats, those of the emptiest device first. Where no seat has come free for a
// slice, one job gives its seat up. No job is loaded on a device that is `emptying`.
void BoardRiders(State& state, const std::vector<bool>& emptying, std::vector<Action>& actions);

// Evicts riders from a device that runs twice as many of a user's jobs as another, for them to
// board that one.
void SpreadRiders(const State& state, std::vector<Action>& actions);

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_RIDERS_H_
