#include "server/scheduler/reasons.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/format_bytes.h"
#include "server/scheduler/peers.h"
#include "server/scheduler/placement.h"
#include "server/scheduler/riders.h"

namespace orrery::scheduler {
namespace {

std::string WhyNoDevice(const State& state, const Demand& demand) {
  if (const absl::Status fits = CheckFits(state.slots, demand); !fits.ok()) {
    return absl::StrCat("waiting for a device that the pool no longer has: ", fits.message());
  }
  std::vector<std::string> missing;
  for (int index : AbleSlots(state.slots, demand)) {
    const Slot& slot = state.slots[index];
    if (slot.usable()) continue;
    const std::string& name = v1::DeviceState_Name(slot.device.state());
    missing.push_back(
        absl::StrFormat("device %d (%s) is %s", slot.device.index(), slot.device.name(),
                        absl::AsciiStrToLower(absl::StripPrefix(name, "DEVICE_STATE_"))));
  }
  Job on_cpu = {.demand = demand};
  on_cpu.demand.kind = v1::DEVICE_KIND_CPU;
  const bool cpu_would_do = demand.kind == v1::DEVICE_KIND_UNSPECIFIED &&
                            ChoicesFor(state.slots, on_cpu).enough(on_cpu.demand) &&
                            AbleSlots(state.slots, demand) != AbleSlots(state.slots, on_cpu.demand);
  return absl::StrCat("waiting for a device: ", absl::StrJoin(missing, ", "),
                      cpu_would_do ? "; a job that asks for a CPU could run now" : "");
}

// Empty if enough devices have room.
std::string WhyNoRoom(const State& state, const Entry& entry, const SlotList& devices) {
  int with_room = 0;
  bool short_of_memory = false;
  for (int index : devices) {
    const Room room = RoomFor(state, entry, state.slots[index]);
    with_room += room.kind == Room::kFree ? 1 : 0;
    short_of_memory = short_of_memory || room.short_of_memory;
  }
  if (with_room >= entry.job.demand.device_count) return "";
  if (!short_of_memory) return "waiting behind your other jobs that take turns on the device";
  return absl::StrCat("waiting for ", FormatBytes(entry.job.demand.footprint.device_bytes),
                      " of device memory, which other jobs hold until their turn ends");
}

}  // namespace

std::string WhyWaiting(const State& state, const Entry& entry) {
  const Demand& demand = entry.job.demand;
  if (entry.evicting) return "being checkpointed, to leave its device";
  if (!entry.promised.empty()) return "next to run: waiting for another job to give way";
  for (int index = 0; index < std::ssize(state.slots); ++index) {
    if (!AwaitsSeat(state, entry, index)) continue;
    return absl::StrFormat("waiting to join your small jobs that run together, %d at most",
                           state.Seats(state.slots[index]));
  }
  if (const int quota = state.DeviceQuota(entry);
      entry.user->running_devices + demand.device_count > quota) {
    const int elsewhere = entry.user->devices_elsewhere;
    return absl::StrFormat(
        "waiting for your device quota of %d: your jobs use %d, and this needs %d",
        quota + elsewhere, entry.user->running_devices + elsewhere, demand.device_count);
  }
  if (entry.phase == Phase::kHeld) return "waiting for its next time slice";
  if (state.slots.empty() || !state.peers.empty()) {
    if (!BelongsAnywhere(state, entry.job)) {
      return "waiting for a server with a working device that can run it";
    }
    if (!BelongsHere(state, entry.job)) return "waiting for its turn on another server's devices";
  }
  const Choices choices = ChoicesFor(state.slots, entry.job);
  if (!choices.enough(demand)) return WhyNoDevice(state, demand);
  if (entry.queue->second.begin()->second != &entry) {
    return "waiting behind your jobs that came earlier or have a higher priority";
  }
  if (std::string why = WhyNoRoom(state, entry, choices.members); !why.empty()) return why;
  if (demand.device_count > 1) {
    return absl::StrCat("waiting for ", demand.device_count, " devices to be free together");
  }
  const auto all_running = [&](auto test) {
    return std::ranges::all_of(choices.members, [&](int index) {
      return state.slots[index].running != nullptr && test(*state.slots[index].running);
    });
  };
  if (all_running([&](const Entry& other) { return other.user->usage < entry.user->usage; })) {
    return "waiting for your fair share: the running jobs' users have had less device time lately";
  }
  if (all_running([&](const Entry& other) {
        return other.user == entry.user && other.job.priority > entry.job.priority;
      })) {
    return "waiting behind your jobs of a higher priority";
  }
  return "waiting for a device to end its time slice";
}

}  // namespace orrery::scheduler
