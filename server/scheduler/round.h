// One pass down the ranking, in which each job claims devices.
#ifndef ORRERY_SERVER_SCHEDULER_ROUND_H_
#define ORRERY_SERVER_SCHEDULER_ROUND_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/scheduler/ranking.h"
#include "server/scheduler/state.h"

namespace orrery::scheduler {

void Hold(Entry& entry, std::vector<Action>& actions);
// Holds the job that leads a device, and its riders.
void HoldAll(const Slot& slot, std::vector<Action>& actions);
void Evict(Entry& entry, std::vector<Action>& actions);

// A running job that comes up keeps its devices from those below it. The round ends at the first
// waiting job that can be promised devices, since charging its user changes the ranking.
class Round {
 public:
  Round(State& state, std::vector<Action>& actions);

  // True if it made a promise.
  bool Play();
  // By device: a job that outranks those there waits until it may evict them.
  const std::vector<bool>& emptying() const { return emptying_; }

 private:
  bool AnyOpen() const;
  bool IsOpen(int index, const Entry& entry) const;
  bool WithinQuota(const Entry& entry) const;
  void Keep(Entry& running);
  // Empty if the job cannot be loaded now.
  SlotList Place(const Entry& entry, bool may_evict, bool idle_only);
  bool IsBetter(int a, int b, const Entry& entry) const;
  bool Grant(const Candidate& candidate);
  void MakeRoom(const Entry& entry, const SlotList& devices);
  bool MoveToIdleDevices();

  State& state_;
  std::vector<Action>& actions_;
  std::vector<bool> claimed_;
  // A better job waits for those loaded there to ripen, so no slow job may join them.
  std::vector<bool> emptying_;
  absl::flat_hash_map<const User*, int> user_devices_;
};

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_ROUND_H_
