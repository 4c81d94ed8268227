#include "server/scheduler/riders.h"

#include <algorithm>

#include "server/scheduler/peers.h"
#include "server/scheduler/placement.h"
#include "server/scheduler/round.h"

namespace orrery::scheduler {
namespace {

bool TakesRiders(const State& state, const Slot& slot) {
  return slot.running != nullptr && slot.running->phase == Phase::kRunning &&
         state.Shares(*slot.running, slot) && slot.usable() && slot.promised == nullptr;
}

int64_t FreeSeats(const State& state, const Slot& slot) {
  return state.Seats(slot) - 1 - std::ssize(slot.riders);
}

// Whether a job may run beside the one that leads a device.
bool Suits(const State& state, const Entry& entry, int index) {
  const Slot& slot = state.slots[index];
  return entry.job.demand.small && TakesRiders(state, slot) && entry.user == slot.running->user &&
         entry.job.priority >= slot.running->job.priority;
}

bool CanLoad(const State& state, const Entry& entry, int index) {
  return RoomFor(state, entry, state.slots[index]).kind == Room::kFree &&
         std::ranges::count(ChoicesFor(state.slots, entry.job).leaders, index) > 0 &&
         BelongsHere(state, entry.job);
}

// Whether a waiting job could join those that run on a device, if a seat were free.
bool CanRide(const State& state, const Entry& entry, int index) {
  if (!Suits(state, entry, index)) return false;
  if (entry.phase == Phase::kHeld) return entry.loaded_on[0] == index;
  return entry.phase == Phase::kUnloaded && CanLoad(state, entry, index);
}

// A seat that comes free goes to a held job first, so that few stay loaded. One that is given up
// goes to a new job first, so that a short one is soon done. Null if no job can take it.
Entry* NextRider(const State& state, int index, bool given_up, bool may_load) {
  const Slot& slot = state.slots[index];
  const auto place = [&](const Entry* entry) {
    return std::pair(given_up ? !state.IsNew(*entry) : entry->phase != Phase::kHeld,
                     state.SeniorityOf(*entry));
  };
  Entry* best = nullptr;
  const auto consider = [&](Entry* entry) {
    if ((best == nullptr || place(entry) < place(best)) && CanRide(state, *entry, index)) {
      best = entry;
    }
  };
  for (Entry* entry : slot.loaded) {
    if (entry->waits_in_place()) consider(entry);
  }
  if (!may_load) return best;
  for (const auto& [key, queue] : slot.running->user->queues) {
    Entry* head = queue.begin()->second;
    if (head->job.demand.small && !DefersToPeer(state, *head)) consider(head);
  }
  return best;
}

// Evicts the paused jobs that are in the way. False until enough of them have left.
bool ClearRoom(const State& state, const Entry& entry, const Slot& slot,
               std::vector<Action>& actions) {
  if (entry.phase == Phase::kHeld) return true;
  for (Entry* victim : RoomFor(state, entry, slot).victims) Evict(*victim, actions);
  int64_t bytes = entry.job.demand.footprint.device_bytes;
  for (const Entry* other : slot.loaded) bytes += other->job.demand.footprint.device_bytes;
  return bytes <= slot.device.memory_bytes();
}

// Holds the job that has run longest, of those with no higher priority than the one that waits.
void GiveUpSeat(State& state, int index, bool may_load, std::vector<Action>& actions) {
  Slot& slot = state.slots[index];
  const auto stopping = [](const Entry* rider) { return rider->phase == Phase::kStopping; };
  if (state.now - slot.last_boarding < state.options.time_slice ||
      std::ranges::any_of(slot.riders, stopping)) {
    return;
  }
  const Entry* next = NextRider(state, index, /*given_up=*/true, may_load);
  if (next == nullptr) return;
  Entry* longest = slot.running;
  for (Entry* rider : slot.riders) {
    if (rider->job.priority <= next->job.priority && rider->since < longest->since) longest = rider;
  }
  slot.seat_given_up = true;
  Hold(*longest, actions);
  state.PassLead(slot);
}

}  // namespace

bool AwaitsSeat(const State& state, const Entry& entry, int index) {
  const Slot& slot = state.slots[index];
  return CanRide(state, entry, index) &&
         (entry.job.priority == slot.running->job.priority || FreeSeats(state, slot) > 0);
}

void BoardRiders(State& state, const std::vector<bool>& emptying, std::vector<Action>& actions) {
  SlotList boarding;
  for (int index = 0; index < std::ssize(state.slots); ++index) {
    if (TakesRiders(state, state.slots[index])) boarding.push_back(index);
  }
  while (!boarding.empty()) {
    const int index =
        std::ranges::min(boarding, {}, [&](int of) { return state.slots[of].riders.size(); });
    Slot& slot = state.slots[index];
    if (FreeSeats(state, slot) == 0) {
      GiveUpSeat(state, index, !emptying[index], actions);
    } else if (Entry* next = NextRider(state, index, slot.seat_given_up, !emptying[index]);
               next != nullptr && ClearRoom(state, *next, slot, actions)) {
      actions.push_back(state.Board(*next, index));
      continue;
    }
    std::erase(boarding, index);
  }
}

void SpreadRiders(const State& state, std::vector<Action>& actions) {
  for (const Slot& from : state.slots) {
    for (int index = 0; index < std::ssize(state.slots); ++index) {
      const Slot& to = state.slots[index];
      if (from.riders.size() <= 2 * to.riders.size() || !TakesRiders(state, to) ||
          from.running->user != to.running->user ||
          std::ranges::any_of(from.loaded, &Entry::evicting)) {
        continue;
      }
      int64_t moves = std::min<int64_t>((std::ssize(from.riders) - std::ssize(to.riders)) / 2,
                                        FreeSeats(state, to));
      for (Entry* rider : from.riders) {
        if (moves == 0 || !state.IsMovable(*rider) || !HasRunEnough(state, *rider) ||
            !Suits(state, *rider, index) || !CanLoad(state, *rider, index)) {
          continue;
        }
        Evict(*rider, actions);
        --moves;
      }
    }
  }
}

}  // namespace orrery::scheduler
