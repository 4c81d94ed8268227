#include "server/scheduler/round.h"

#include <algorithm>

#include "server/scheduler/peers.h"
#include "server/scheduler/placement.h"
#include "server/scheduler/riders.h"

namespace orrery::scheduler {

void Hold(Entry& entry, std::vector<Action>& actions) {
  if (entry.phase != Phase::kRunning) return;
  entry.phase = Phase::kStopping;
  actions.push_back({Action::kHold, entry.job.id});
}

void HoldAll(const Slot& slot, std::vector<Action>& actions) {
  if (slot.running != nullptr) Hold(*slot.running, actions);
  for (Entry* rider : slot.riders) Hold(*rider, actions);
}

void Evict(Entry& entry, std::vector<Action>& actions) {
  if (std::exchange(entry.evicting, true)) return;
  if (entry.phase == Phase::kRunning) entry.phase = Phase::kStopping;
  actions.push_back({Action::kEvict, entry.job.id});
}

Round::Round(State& state, std::vector<Action>& actions)
    : state_(state), actions_(actions), emptying_(state.slots.size()) {
  for (const Slot& slot : state.slots) {
    const Entry* running = slot.running;
    claimed_.push_back(!slot.usable() || slot.promised != nullptr);
    if (slot.promised != nullptr) ++user_devices_[slot.promised->user];
    if (running != nullptr && running->phase == Phase::kRunning && !state.SliceOver(*running)) {
      ++user_devices_[running->user];
    }
  }
}

bool Round::Play() {
  if (!AnyOpen()) return false;
  Ranking ranking(state_);
  while (const std::optional<Candidate> candidate = ranking.Next()) {
    if (candidate->entry->phase == Phase::kRunning) {
      Keep(*candidate->entry);
      if (!AnyOpen()) return false;
    } else if (!candidate->entry->on_devices() && Grant(*candidate)) {
      return true;
    }
  }
  return MoveToIdleDevices();
}

bool Round::AnyOpen() const {
  for (size_t index = 0; index < claimed_.size(); ++index) {
    const Entry* running = state_.slots[index].running;
    if (!claimed_[index] && (running == nullptr || state_.SliceOver(*running))) return true;
  }
  return false;
}

// Devices seldom end their slices together, so a gang may wait on one in mid-slice.
bool Round::IsOpen(int index, const Entry& entry) const {
  const Entry* running = state_.slots[index].running;
  return !claimed_[index] &&
         (running == nullptr || state_.SliceOver(*running) || entry.job.demand.device_count > 1) &&
         !AwaitsSeat(state_, entry, index);
}

bool Round::WithinQuota(const Entry& entry) const {
  const auto found = user_devices_.find(entry.user);
  int held = found == user_devices_.end() ? 0 : found->second;
  // Nor may a job use the quota to stop those beside which it will get a seat.
  for (int index = 0; entry.job.demand.small && index < std::ssize(claimed_); ++index) {
    const Entry* running = state_.slots[index].running;
    held += !claimed_[index] && running != nullptr && running->user == entry.user &&
            state_.SliceOver(*running) && AwaitsSeat(state_, entry, index);
  }
  return held + entry.job.demand.device_count <= state_.DeviceQuota(entry);
}

void Round::Keep(Entry& running) {
  if (state_.SliceOver(running)) {
    if (!WithinQuota(running)) return HoldAll(state_.slots[running.loaded_on[0]], actions_);
    user_devices_[running.user] += running.job.demand.device_count;
  }
  for (int index : running.loaded_on) claimed_[index] = true;
}

// No eviction beats an eviction, then idle beats busy, then fast beats slow; among equals, the job
// with the weakest claim gives way.
bool Round::IsBetter(int a, int b, const Entry& entry) const {
  const auto cost = [&](const Slot& slot) {
    const int busy = slot.running == nullptr ? 0 : state_.SliceOver(*slot.running) ? 1 : 2;
    return std::tuple(RoomFor(state_, entry, slot).kind, busy, -Speed(slot, entry.job.demand));
  };
  const Slot& first = state_.slots[a];
  const Slot& second = state_.slots[b];
  if (const auto x = cost(first), y = cost(second); x != y) return x < y;
  if (first.running == nullptr) return first.loaded.size() < second.loaded.size();
  return FairShareCandidate(state_, *second.running)
      .Outranks(FairShareCandidate(state_, *first.running));
}

SlotList Round::Place(const Entry& entry, bool may_evict, bool idle_only) {
  const Demand& demand = entry.job.demand;
  const Choices choices = ChoicesFor(state_.slots, entry.job);
  if (!choices.enough(demand)) return {};
  SlotList open;
  SlotList unripe;
  for (int index : choices.members) {
    const Slot& slot = state_.slots[index];
    if (!IsOpen(index, entry) || (idle_only && slot.running != nullptr)) continue;
    if (emptying_[index] && WorthwhileRun(state_, demand, slot) > state_.options.time_slice) {
      continue;
    }
    const Room::Kind room = RoomFor(state_, entry, slot).kind;
    if (room == Room::kFree || (room == Room::kEviction && may_evict)) open.push_back(index);
    if (room == Room::kUnripe && may_evict) unripe.push_back(index);
  }
  const auto leads = [&](int index) { return std::ranges::count(choices.leaders, index) > 0; };
  std::ranges::stable_sort(open, [&](int a, int b) { return IsBetter(a, b, entry); });
  const auto leader = std::ranges::find_if(open, leads);
  if (leader == open.end() || std::ssize(open) < demand.device_count) {
    for (int index : unripe) emptying_[index] = true;
    return {};
  }
  std::rotate(open.begin(), leader, leader + 1);
  open.resize(demand.device_count);
  std::ranges::stable_sort(open, std::greater(),
                           [&](int index) { return Speed(state_.slots[index], demand); });
  const auto fastest_leader = std::ranges::find_if(open, leads);
  std::rotate(open.begin(), fastest_leader, fastest_leader + 1);
  return open;
}

bool Round::Grant(const Candidate& candidate) {
  Entry& entry = *candidate.entry;
  if (!WithinQuota(entry)) return false;
  SlotList devices = entry.loaded_on;
  if (entry.phase == Phase::kHeld) {
    if (!std::ranges::all_of(devices, [&](int index) { return IsOpen(index, entry); })) {
      return false;
    }
  } else {
    if (!BelongsHere(state_, entry.job)) return false;
    entry.express = candidate.lane == Candidate::kExpress;
    devices = Place(entry, !entry.express, /*idle_only=*/DefersToPeer(state_, entry));
    // The other server may be in mid-slice.
    const absl::Duration courtesy = std::max(kCourtesy, 2 * state_.options.time_slice);
    if (devices.empty() ||
        (state_.now - entry.added < courtesy && IsOwedElsewhere(state_, entry, devices))) {
      entry.express = false;
      return false;
    }
    MakeRoom(entry, devices);
  }
  state_.Promise(entry, devices);
  if (candidate.lane == Candidate::kOverdue) {
    entry.user->next_overdue = state_.now + state_.options.ageing;
  } else if (candidate.lane == Candidate::kExpress) {
    entry.user->next_express = state_.now + 2 * state_.options.time_slice;
  }
  return true;
}

void Round::MakeRoom(const Entry& entry, const SlotList& devices) {
  for (int index : devices) {
    Slot& slot = state_.slots[index];
    const Room room = RoomFor(state_, entry, slot);
    if (room.kind == Room::kEviction) slot.evict_after = state_.now + state_.options.eviction_slice;
    for (Entry* victim : room.victims) {
      state_.BreakPromise(*victim);
      Evict(*victim, actions_);
    }
  }
}

// Two jobs should not share one device while another of its type has nothing to do.
bool Round::MoveToIdleDevices() {
  for (Entry* entry : state_.Loaded()) {
    if (!state_.IsMovable(*entry) || entry->job.demand.device_count > 1 || !WithinQuota(*entry) ||
        !HasRunEnough(state_, *entry)) {
      continue;
    }
    const SlotList devices = Place(*entry, false, true);
    if (devices.empty()) continue;
    MakeRoom(*entry, devices);
    Evict(*entry, actions_);
    state_.Promise(*entry, devices);
    return true;
  }
  return false;
}

}  // namespace orrery::scheduler
