#include "server/scheduler/placement.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/format_bytes.h"

namespace orrery::scheduler {
namespace {

bool IsGpu(const Slot& slot) { return slot.device.kind() == v1::DEVICE_KIND_GPU; }

// One that is drained or quarantined is not worth waiting for.
bool TakesCpu(const std::vector<Slot>& slots, const Demand& demand) {
  return demand.kind == v1::DEVICE_KIND_UNSPECIFIED && demand.prefers_cpu &&
         std::ranges::any_of(slots, [](const Slot& s) {
           return !IsGpu(s) && s.device.float64() &&
                  (s.usable() || s.device.state() == v1::DEVICE_STATE_STARTING);
         });
}

// Any other job that asks for no kind is led by a GPU if the pool has one, whatever its state.
bool NeedsGpuLeader(const std::vector<Slot>& slots, const Demand& demand) {
  return demand.kind == v1::DEVICE_KIND_UNSPECIFIED && !TakesCpu(slots, demand) &&
         std::ranges::any_of(slots, [](const Slot& s) { return IsGpu(s) && s.device.float64(); });
}

bool IsOfKind(const Slot& slot, v1::DeviceKind kind) {
  return slot.device.float64() &&
         (kind == v1::DEVICE_KIND_UNSPECIFIED || slot.device.kind() == kind);
}

bool IsLargeEnough(const Slot& slot, const Demand& demand) {
  return demand.footprint.device_bytes <= slot.device.memory_bytes() &&
         demand.footprint.largest_buffer_bytes <= slot.device.max_buffer_bytes();
}

const char* KindName(v1::DeviceKind kind) {
  return kind == v1::DEVICE_KIND_GPU ? "GPU" : kind == v1::DEVICE_KIND_CPU ? "CPU" : "device";
}

absl::Status TooLarge(const Slot& largest, const Demand& demand, const std::string& advice) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the job needs %s (%d bytes) of device memory, %s of it in one buffer, but the largest %s "
      "(%s) has %s, and %s for one buffer; use fewer bodies%s",
      FormatBytes(demand.footprint.device_bytes), demand.footprint.device_bytes,
      FormatBytes(demand.footprint.largest_buffer_bytes), KindName(largest.device.kind()),
      largest.device.name(), FormatBytes(largest.device.memory_bytes()),
      FormatBytes(largest.device.max_buffer_bytes()), advice));
}

// Each loaded job takes threads of its worker, so only a few users' jobs can fill all the seats.
int PlacesForSeats(const State& state, const Slot& slot) {
  const int64_t most_loaded = std::max<int64_t>(1024, int64_t{3} * state.Seats(slot));
  return std::ssize(slot.loaded) < most_loaded ? state.Seats(slot) : 0;
}

}  // namespace

SlotList AbleSlots(const std::vector<Slot>& slots, const Demand& demand) {
  const bool gpu_only = demand.device_count == 1 && NeedsGpuLeader(slots, demand);
  const v1::DeviceKind kind = gpu_only                  ? v1::DEVICE_KIND_GPU
                              : TakesCpu(slots, demand) ? v1::DEVICE_KIND_CPU
                                                        : demand.kind;
  SlotList able;
  for (int index = 0; index < std::ssize(slots); ++index) {
    if (IsOfKind(slots[index], kind) && IsLargeEnough(slots[index], demand)) {
      able.push_back(index);
    }
  }
  return able;
}

absl::Status CheckFits(const std::vector<Slot>& slots, const Demand& demand) {
  const bool gpu_leads = NeedsGpuLeader(slots, demand);
  const Slot* largest = nullptr;
  bool leader_fits = false;
  bool any_fits = false;
  int of_kind = 0;
  for (const Slot& slot : slots) {
    if (!IsOfKind(slot, demand.kind)) continue;
    ++of_kind;
    any_fits = any_fits || IsLargeEnough(slot, demand);
    if (gpu_leads && !IsGpu(slot)) continue;
    leader_fits = leader_fits || IsLargeEnough(slot, demand);
    if (largest == nullptr || slot.device.memory_bytes() > largest->device.memory_bytes()) {
      largest = &slot;
    }
  }
  if (largest == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("spec.scheduling.device_kind: the pool has no ", KindName(demand.kind),
                     " that computes in float64; `orrery devices` lists what it has"));
  }
  if (demand.device_count > of_kind) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "spec.scheduling.device_count: is %d, but the pool has only %d %s%s; ask for fewer",
        demand.device_count, of_kind, KindName(demand.kind), of_kind == 1 ? "" : "s"));
  }
  if (!leader_fits) return TooLarge(*largest, demand, any_fits ? ", or ask for a CPU" : "");
  const int64_t able = std::ssize(AbleSlots(slots, demand));
  if (able < demand.device_count) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the job needs %s of memory on each of %d devices, but only %d can give that; use fewer "
        "bodies or fewer devices",
        FormatBytes(demand.footprint.device_bytes), demand.device_count, able));
  }
  return absl::OkStatus();
}

Choices ChoicesFor(const std::vector<Slot>& slots, const Job& job) {
  // A device whose worker is being replaced is worth waiting for.
  SlotList expected = AbleSlots(slots, job.demand);
  std::erase_if(expected, [&](int index) {
    return !slots[index].usable() && slots[index].device.state() != v1::DEVICE_STATE_STARTING;
  });
  Choices choices = {expected, expected};
  if (NeedsGpuLeader(slots, job.demand)) {
    std::erase_if(choices.leaders, [&](int index) { return !IsGpu(slots[index]); });
    if (std::ssize(choices.leaders) >= job.demand.device_count) choices.members = choices.leaders;
  }
  if (!job.avoided_devices.empty()) {
    const auto avoided = [&](int index) {
      return std::ranges::count(job.avoided_devices, slots[index].device.id()) > 0;
    };
    Choices others = choices;
    std::erase_if(others.leaders, avoided);
    std::erase_if(others.members, avoided);
    if (others.enough(job.demand)) choices = others;
  }
  const auto other_type = [&](int index) { return slots[index].device.name() != job.device_type; };
  if (!std::ranges::all_of(choices.leaders, other_type)) std::erase_if(choices.leaders, other_type);
  if (job.demand.device_count == 1) choices.members = choices.leaders;
  const auto unusable = [&](int index) { return !slots[index].usable(); };
  std::erase_if(choices.leaders, unusable);
  std::erase_if(choices.members, unusable);
  return choices;
}

double Speed(const Slot& slot, const Demand& demand) {
  return demand.precision == v1::PRECISION_DOUBLE ? slot.device.double_interactions_per_second()
                                                  : slot.device.mixed_interactions_per_second();
}

absl::Duration WorthwhileRun(const State& state, const Demand& demand, const Slot& slot) {
  constexpr double kEvaluations = 10;
  const double speed = Speed(slot, demand);
  return std::max(state.options.time_slice,
                  absl::Seconds(speed > 0 ? kEvaluations * demand.interactions / speed : 0));
}

bool HasRunEnough(const State& state, const Entry& entry) {
  const absl::Duration turn = entry.on_devices() ? state.now - entry.since : absl::ZeroDuration();
  return entry.run_since_load + turn >=
         WorthwhileRun(state, entry.job.demand, state.slots[entry.loaded_on[0]]);
}

Room RoomFor(const State& state, const Entry& entry, const Slot& slot) {
  // Jobs that run together have places of their own, beside their seats.
  const bool shares = state.Shares(entry, slot);
  const auto is_peer = [&](const Entry* other) {
    return other->user == entry.user && other->job.priority >= entry.job.priority &&
           state.Shares(*other, slot) == shares;
  };
  int64_t excess_bytes = entry.job.demand.footprint.device_bytes - slot.device.memory_bytes();
  // Spare places let a short job pass its user's sweep of long ones.
  const bool spare = shares ? state.IsNew(entry) : entry.express;
  int64_t excess_jobs = 1 - int64_t{state.options.max_loaded_jobs} * (spare ? 2 : 1) -
                        (shares ? PlacesForSeats(state, slot) : 0);
  for (const Entry* other : slot.loaded) {
    if (other->evicting) continue;
    excess_bytes += other->job.demand.footprint.device_bytes;
    excess_jobs += is_peer(other) ? 1 : 0;
  }
  if (excess_bytes <= 0 && excess_jobs <= 0) return {};
  Room room = {.short_of_memory = excess_bytes > 0};
  // Paused jobs go first, then those that have been loaded longest.
  for (const bool paused : {true, false}) {
    for (Entry* other : slot.loaded) {
      const bool helps = excess_bytes > 0 || (excess_jobs > 0 && is_peer(other));
      if (!helps || other->evicting || other->paused != paused) continue;
      if (!paused && !HasRunEnough(state, *other)) continue;
      if (!paused) room.kind = Room::kEviction;
      room.victims.push_back(other);
      excess_bytes -= other->job.demand.footprint.device_bytes;
      excess_jobs -= is_peer(other) ? 1 : 0;
    }
  }
  if (excess_bytes > 0 || excess_jobs > 0) room.kind = Room::kUnripe;
  if (room.kind != Room::kFree && state.now < slot.evict_after) room.kind = Room::kTooSoon;
  return room;
}

}  // namespace orrery::scheduler
