#include "server/scheduler/scheduler.h"

#include <algorithm>

#include "server/scheduler/peers.h"
#include "server/scheduler/placement.h"
#include "server/scheduler/reasons.h"
#include "server/scheduler/riders.h"
#include "server/scheduler/round.h"
#include "server/scheduler/state.h"

namespace orrery::scheduler {
namespace {

// The entry that an event is about, if there is one.
Entry* Touch(State& state, const std::string& job_id, absl::Time now) {
  state.AdvanceTo(now);
  const auto found = state.entries.find(job_id);
  return found == state.entries.end() ? nullptr : &found->second;
}

// Clears the devices promised to a job, and runs it once they are clear.
void KeepPromise(State& state, Entry& entry, std::vector<Action>& actions) {
  const auto any_slot = [&](auto test) {
    return std::ranges::any_of(entry.promised, [&](int index) { return test(state.slots[index]); });
  };
  if (any_slot([](const Slot& slot) { return !slot.usable(); })) return state.BreakPromise(entry);
  if (any_slot([&](const Slot& slot) { return slot.running && !state.SliceOver(*slot.running); })) {
    return;
  }
  for (int index : entry.promised) HoldAll(state.slots[index], actions);
  const bool loads = entry.phase == Phase::kUnloaded;
  if (entry.evicting || any_slot([&](const Slot& slot) {
        return slot.running || (loads && std::ranges::any_of(slot.loaded, &Entry::evicting));
      })) {
    return;
  }
  const int excess =
      entry.user->running_devices + entry.job.demand.device_count - state.DeviceQuota(entry);
  if (excess <= 0) return actions.push_back(state.Run(entry));
  // It waits for one of its user's jobs to stop, unless the quota has shrunk below its need.
  if (excess > entry.user->running_devices) state.BreakPromise(entry);
}

// Two jobs should not take turns here while another server has nothing to do, or runs a user who is
// over their share. A job whose user's quota is spent elsewhere can take turns only there.
void HandOver(State& state, std::vector<Action>& actions) {
  if (state.peers.empty() || state.now < state.next_hand_over) return;
  for (Entry* entry : state.Loaded()) {
    if (!state.IsMovable(*entry)) continue;
    const bool rides = entry->on_devices();
    const int spare = state.DeviceQuota(*entry) - entry->job.demand.device_count;
    if (spare < 0) {
      if (rides || entry->user->devices_elsewhere == 0) continue;
    } else if (spare < entry->user->running_devices || !HasRunEnough(state, *entry)) {
      continue;
    } else if (!IsIdleElsewhere(state, entry->job)) {
      if (rides || state.now < state.next_rebalance ||
          !IsOwedElsewhere(state, *entry, entry->loaded_on)) {
        continue;
      }
      state.next_rebalance = state.now + state.options.eviction_slice;
    }
    state.next_hand_over = state.now + kCourtesy;
    return Evict(*entry, actions);
  }
}

// Ranks drift with time alone, so while any job waits they are looked at once a slice. So are
// riders, which may become worth moving.
absl::Time NextDecision(const State& state) {
  const auto held = [&](const Entry* entry) {
    return !entry->paused && (!entry->on_devices() || state.Rides(*entry));
  };
  const auto queued = [](const auto& user) { return !user.second.queues.empty(); };
  if (std::ranges::none_of(state.Loaded(), held) && std::ranges::none_of(state.users, queued) &&
      std::ranges::none_of(state.slots, &Slot::promised)) {
    return absl::InfiniteFuture();
  }
  absl::Time next = state.now + state.options.time_slice;
  for (const Slot& slot : state.slots) {
    if (slot.running != nullptr && !state.SliceOver(*slot.running)) {
      next = std::min(next, slot.running->slice_start + state.options.time_slice);
    }
  }
  return next;
}

}  // namespace

Demand DemandOf(const v1::JobSpec& spec, int64_t body_count) {
  return {.footprint = protocol::DeviceFootprint(spec, body_count),
          .precision = spec.physics().precision(),
          .kind = spec.scheduling().device_kind(),
          .device_count = std::max(1, spec.scheduling().device_count()),
          .interactions = protocol::LikelyWork(spec.physics(), body_count),
          .prefers_cpu = protocol::PrefersCpu(spec, body_count),
          .small = protocol::IsSmall(spec, body_count)};
}

Scheduler::Scheduler(Options options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
}

Scheduler::~Scheduler() = default;

void Scheduler::SetDevice(const v1::Device& device) {
  auto slot = std::ranges::find(state_->slots, device.id(),
                                [](const Slot& known) { return known.device.id(); });
  if (slot == state_->slots.end()) slot = state_->slots.emplace(slot);
  const auto abilities = [](const v1::Device& of) {
    return std::tuple(of.kind(), of.float64(), of.memory_bytes(), of.max_buffer_bytes());
  };
  const bool changed = abilities(slot->device) != abilities(device);
  slot->device = device;
  if (!changed) return;
  for (auto& [id, entry] : state_->entries) {
    state_->Dequeue(entry);
    state_->BreakPromise(entry);
  }
}

absl::Status Scheduler::CheckFits(const Demand& demand) const {
  return state_->options.shared ? CheckFitsAnywhere(*state_, demand)
                                : scheduler::CheckFits(state_->slots, demand);
}

void Scheduler::Add(Job job, absl::Time now) {
  if (Touch(*state_, job.id, now) != nullptr) return;
  Entry& entry = state_->entries[job.id];
  entry.user = &state_->users[job.user];
  ++entry.user->jobs;
  entry.job = std::move(job);
  entry.sequence = state_->next_sequence++;
  entry.added = state_->now;
  entry.since = std::min(entry.job.since, state_->now);
  state_->Requeue(entry);
}

void Scheduler::Remove(const std::string& job_id, absl::Time now) {
  Entry* entry = Touch(*state_, job_id, now);
  if (entry == nullptr) return;
  Pause(job_id, now);
  state_->Unload(*entry);
  --entry->user->jobs;
  state_->entries.erase(job_id);
}

void Scheduler::Pause(const std::string& job_id, absl::Time now) {
  Entry* entry = Touch(*state_, job_id, now);
  if (entry == nullptr) return;
  state_->Dequeue(*entry);
  entry->paused = true;
  if (entry->phase == Phase::kRunning) entry->phase = Phase::kStopping;
  state_->BreakPromise(*entry);
}

void Scheduler::Unpause(const std::string& job_id, absl::Time now) {
  Entry* entry = Touch(*state_, job_id, now);
  if (entry == nullptr || !std::exchange(entry->paused, false)) return;
  if (!entry->on_devices()) entry->since = state_->now;
  state_->Requeue(*entry);
}

void Scheduler::SetSmall(const std::string& job_id, bool small, absl::Time now) {
  Entry* entry = Touch(*state_, job_id, now);
  if (entry == nullptr || (!small && entry->on_devices())) return;
  state_->Dequeue(*entry);
  entry->job.demand.small = small;
  state_->Requeue(*entry);
}

void Scheduler::Held(const std::string& job_id, absl::Time now) {
  if (Entry* entry = Touch(*state_, job_id, now)) state_->Stop(*entry);
}

void Scheduler::Unloaded(const std::string& job_id, absl::Time now) {
  if (Entry* entry = Touch(*state_, job_id, now)) state_->Unload(*entry);
}

Decision Scheduler::Decide(absl::Time now) {
  state_->AdvanceTo(now);
  Decision decision;
  for (const Slot& slot : state_->slots) {
    if (slot.device.state() != v1::DEVICE_STATE_DRAINING) continue;
    for (Entry* entry : slot.loaded) Evict(*entry, decision.actions);
  }
  while (true) {
    for (Slot& slot : state_->slots) {
      if (slot.promised != nullptr) KeepPromise(*state_, *slot.promised, decision.actions);
      state_->PassLead(slot);
    }
    Round round(*state_, decision.actions);
    if (round.Play()) continue;
    BoardRiders(*state_, round.emptying(), decision.actions);
    break;
  }
  SpreadRiders(*state_, decision.actions);
  HandOver(*state_, decision.actions);
  decision.next = NextDecision(*state_);
  return decision;
}

std::string Scheduler::WhyWaiting(const std::string& job_id, absl::Time now) const {
  const Entry* entry = Touch(*state_, job_id, now);
  if (entry == nullptr || entry->paused || entry->on_devices()) return "";
  return scheduler::WhyWaiting(*state_, *entry);
}

void Scheduler::SetPeers(const std::vector<Peer>& peers) {
  state_->peers.clear();
  for (const Peer& peer : peers) {
    if (peer.devices.empty()) continue;
    std::vector<Slot>& slots = state_->peers.emplace_back();
    for (const v1::Device& device : peer.devices) {
      v1::Device& known = slots.emplace_back().device = device;
      // One whose worker is being replaced is worth waiting for.
      if (known.state() == v1::DEVICE_STATE_STARTING) known.set_state(v1::DEVICE_STATE_BUSY);
      if (peer.stopped) known.set_state(v1::DEVICE_STATE_DRAINED);
    }
  }
}

std::map<std::string, double> Scheduler::TakeCharges() {
  std::map<std::string, double> charges;
  for (auto& [name, user] : state_->users) {
    if (user.charged != 0) charges[name] = std::exchange(user.charged, 0);
  }
  return charges;
}

void Scheduler::SetUsage(const std::map<std::string, double>& usage,
                         const std::map<std::string, int>& devices_elsewhere) {
  for (auto& [name, user] : state_->users) user.devices_elsewhere = 0;
  for (const auto& [name, seconds] : usage) state_->users[name].usage = std::max(seconds, 0.0);
  for (const auto& [name, devices] : devices_elsewhere) SetDevicesElsewhere(name, devices);
}

void Scheduler::SetDevicesElsewhere(const std::string& user, int devices) {
  state_->users[user].devices_elsewhere = devices;
}

}  // namespace orrery::scheduler
