// Which devices can take a job, and what must leave them first.
#ifndef ORRERY_SERVER_SCHEDULER_PLACEMENT_H_
#define ORRERY_SERVER_SCHEDULER_PLACEMENT_H_

#include <vector>

#include "absl/status/status.h"
#include "server/scheduler/state.h"

namespace orrery::scheduler {

// The devices that could run such a job if they were empty and healthy.
SlotList AbleSlots(const std::vector<Slot>& slots, const Demand& demand);

// See Scheduler::CheckFits.
absl::Status CheckFits(const std::vector<Slot>& slots, const Demand& demand);

// The usable devices on which an unloaded job may start now, whoever is on them.
struct Choices {
  SlotList leaders;
  SlotList members;  // With the leaders.

  bool enough(const Demand& demand) const {
    return !leaders.empty() && std::ssize(members) >= demand.device_count;
  }
};
Choices ChoicesFor(const std::vector<Slot>& slots, const Job& job);

// Interactions a second in the job's precision.
double Speed(const Slot& slot, const Demand& demand);

// How long a job must run after loading for an eviction to lose only a little of its work.
absl::Duration WorthwhileRun(const State& state, const Demand& demand, const Slot& slot);
bool HasRunEnough(const State& state, const Entry& entry);

// What stands between a job and being loaded on one device.
struct Room {
  enum Kind {
    kFree,      // Nothing, or only paused jobs and ones that are leaving.
    kEviction,  // Runnable jobs, which may be evicted now.
    kTooSoon,   // Runnable jobs, and the device has evicted too recently.
    kUnripe,    // Runnable jobs that would lose too much of their work.
  };
  Kind kind = kFree;
  std::vector<Entry*> victims;
  bool short_of_memory = false;  // Else its user has too many jobs there.
};
Room RoomFor(const State& state, const Entry& entry, const Slot& slot);

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_PLACEMENT_H_
