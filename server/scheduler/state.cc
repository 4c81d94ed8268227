#include "server/scheduler/state.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "server/scheduler/placement.h"

namespace orrery::scheduler {
namespace {

// Moves the time up to which a running job is paid for, in either direction.
void PayUntil(Entry& entry, absl::Time time) {
  const double seconds = absl::ToDoubleSeconds(time - entry.paid_until);
  entry.user->usage = std::max(0.0, entry.user->usage + seconds * entry.job.demand.device_count);
  entry.user->charged += seconds * entry.job.demand.device_count;
  entry.paid_until = time;
}

// How long a job counts as having just come.
constexpr int kNewSlices = 3;
// Two for each compute unit of a large card, and some more for the jobs that are loading or ending.
constexpr int kGpuSeats = 320;

// Marks a job as running on `devices`, and loaded there.
Action Begin(State& state, Entry& entry, const SlotList& devices) {
  const bool load = entry.phase == Phase::kUnloaded;
  Action action = {load ? Action::kStart : Action::kResume, entry.job.id};
  for (int index : devices) {
    Slot& slot = state.slots[index];
    if (load) {
      // Jobs that only slip in beside others do not put off an eviction that someone waits for.
      if (std::ranges::all_of(slot.loaded, &Entry::paused)) {
        slot.evict_after = state.now + state.options.eviction_slice;
      }
      slot.loaded.push_back(&entry);
    }
    slot.last_boarding = state.now;
    slot.seat_given_up = false;
    action.devices.push_back(slot.device.id());
  }
  entry.loaded_on = devices;
  if (entry.job.device_type.empty()) entry.job.device_type = state.slots[devices[0]].device.name();
  entry.phase = Phase::kRunning;
  entry.since = state.now;
  return action;
}

}  // namespace

void State::AdvanceTo(absl::Time time) {
  if (time <= now) return;
  const double decay = std::exp2(-absl::FDivDuration(time - now, options.usage_half_life));
  now = time;
  for (auto next = users.begin(); next != users.end();) {
    const auto user = next++;
    user->second.usage *= decay;
    constexpr double kNegligibleSeconds = 1e-3;
    const bool owed = options.shared && user->second.charged != 0;
    if (user->second.jobs == 0 && user->second.usage < kNegligibleSeconds && !owed) {
      users.erase(user);
    }
  }
  for (const Slot& slot : slots) {
    if (slot.running != nullptr && slot.running->paid_until < now) PayUntil(*slot.running, now);
  }
}

void State::Dequeue(Entry& entry) {
  if (!std::exchange(entry.queued, false)) return;
  entry.queue->second.erase(SeniorityOf(entry));
  if (entry.queue->second.empty()) entry.user->queues.erase(entry.queue);
}

void State::Requeue(Entry& entry) {
  if (entry.queued || entry.paused || entry.phase != Phase::kUnloaded || !entry.promised.empty()) {
    return;
  }
  const Demand& demand = entry.job.demand;
  QueueKey key(AbleSlots(slots, demand), demand.device_count, entry.job.device_type,
               entry.job.avoided_devices,
               std::bit_width(static_cast<uint64_t>(demand.footprint.device_bytes)), demand.small,
               options.shared ? 2 * demand.kind + demand.prefers_cpu : 0);
  entry.queue = entry.user->queues.try_emplace(std::move(key)).first;
  entry.queue->second.emplace(SeniorityOf(entry), &entry);
  entry.queued = true;
}

void State::Promise(Entry& entry, const SlotList& devices) {
  Dequeue(entry);
  entry.promised = devices;
  for (int index : devices) slots[index].promised = &entry;
}

void State::BreakPromise(Entry& entry) {
  for (int index : std::exchange(entry.promised, {})) slots[index].promised = nullptr;
  entry.express = entry.express && entry.on_devices();
  Requeue(entry);
}

Action State::Run(Entry& entry) {
  Action action = Begin(*this, entry, entry.promised);
  for (int index : entry.loaded_on) slots[index].running = &entry;
  BreakPromise(entry);
  entry.slice_start = entry.paid_until = now;
  PayUntil(entry, now + options.time_slice);
  entry.user->running_devices += entry.job.demand.device_count;
  return action;
}

Action State::Board(Entry& entry, int index) {
  Dequeue(entry);
  slots[index].riders.push_back(&entry);
  return Begin(*this, entry, {index});
}

void State::PassLead(Slot& slot) {
  if (slot.riders.empty() || slot.running->phase == Phase::kRunning) return;
  Entry*& heir = *std::ranges::min_element(slot.riders, {}, [](const Entry* rider) {
    return std::pair(rider->phase != Phase::kRunning, rider->job.priority);
  });
  heir->slice_start = slot.running->slice_start;
  heir->paid_until = slot.running->paid_until;
  heir->express = std::exchange(slot.running->express, false);
  std::swap(heir, slot.running);
}

void State::Stop(Entry& entry) {
  if (!entry.on_devices()) return;
  entry.phase = Phase::kStopping;
  Slot& first = slots[entry.loaded_on[0]];
  if (first.running == &entry) PassLead(first);
  if (std::erase(first.riders, &entry) == 0) {
    for (int index : entry.loaded_on) slots[index].running = nullptr;
    PayUntil(entry, now);
    entry.user->running_devices -= entry.job.demand.device_count;
    // A pause as long as the turn: new jobs take half of a device at most from fair share.
    if (std::exchange(entry.express, false)) {
      entry.user->next_express = now + std::min(now - entry.slice_start, options.time_slice);
    }
  }
  entry.run_since_load += now - entry.since;
  entry.since = now;
  entry.phase = Phase::kHeld;
}

void State::Unload(Entry& entry) {
  Stop(entry);
  for (int index : std::exchange(entry.loaded_on, {})) std::erase(slots[index].loaded, &entry);
  entry.phase = Phase::kUnloaded;
  entry.evicting = false;
  entry.run_since_load = absl::ZeroDuration();
  Requeue(entry);
}

Seniority State::SeniorityOf(const Entry& entry) const {
  // A running job has not waited at all, and loses a tie to one that has just come.
  const bool running = entry.on_devices();
  return {(running ? now : entry.since) - entry.job.priority * options.ageing,
          running ? next_sequence + entry.sequence : entry.sequence};
}

bool State::IsNew(const Entry& entry) const {
  return entry.job.device_type.empty() && now - entry.since < kNewSlices * options.time_slice;
}

int State::Seats(const Slot& slot) const {
  if (options.max_jobs_together > 0) return options.max_jobs_together;
  return slot.device.kind() == v1::DEVICE_KIND_GPU ? kGpuSeats : 1;
}

int State::DeviceQuota(const Entry& entry) const {
  const int quota = options.device_quota ? options.device_quota(entry.job.user) : 0;
  return quota > 0 ? quota - entry.user->devices_elsewhere : std::numeric_limits<int>::max();
}

std::vector<Entry*> State::Loaded() const {
  std::vector<Entry*> loaded;
  for (int index = 0; index < std::ssize(slots); ++index) {
    for (Entry* entry : slots[index].loaded) {
      if (entry->loaded_on[0] == index) loaded.push_back(entry);
    }
  }
  return loaded;
}

}  // namespace orrery::scheduler
