#include "server/scheduler/peers.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/scheduler/placement.h"

namespace orrery::scheduler {
namespace {

bool HasGpu(const std::vector<Slot>& slots) {
  return std::ranges::any_of(slots, [](const Slot& slot) {
    return slot.device.kind() == v1::DEVICE_KIND_GPU && slot.device.float64();
  });
}

// As within a server, such a job never goes to a CPU while the pool has a GPU.
bool WaitsForGpu(const State& state, const Demand& demand) {
  return demand.kind == v1::DEVICE_KIND_UNSPECIFIED && !demand.prefers_cpu &&
         (HasGpu(state.slots) || std::ranges::any_of(state.peers, HasGpu));
}

// How well a server suits a job, by the rules of ChoicesFor in their order; 0 is not at all.
int Suitability(const std::vector<Slot>& slots, const Job& job, bool waits_for_gpu) {
  if (waits_for_gpu && !HasGpu(slots)) return 0;
  const Choices choices = ChoicesFor(slots, job);
  if (!choices.enough(job.demand)) return 0;
  const v1::Device& leader = slots[choices.leaders.front()].device;
  const bool preferred = job.demand.prefers_cpu && leader.kind() == v1::DEVICE_KIND_CPU;
  const bool trusted = std::ranges::count(job.avoided_devices, leader.id()) == 0;
  return 1 + 4 * preferred + 2 * trusted + (leader.name() == job.device_type);
}

}  // namespace

absl::Status CheckFitsAnywhere(const State& state, const Demand& demand) {
  const bool waits_for_gpu = WaitsForGpu(state, demand);
  // The refusal to pass on is that of the server which comes closest.
  absl::Status refusal;
  std::pair<int, int64_t> closest = {-1, 0};
  const auto fits = [&](const std::vector<Slot>& slots) {
    if (slots.empty() || (waits_for_gpu && !HasGpu(slots))) return false;
    const absl::Status status = CheckFits(slots, demand);
    std::pair<int, int64_t> size;
    for (const Slot& slot : slots) {
      if (demand.kind != v1::DEVICE_KIND_UNSPECIFIED && slot.device.kind() != demand.kind) continue;
      size = {std::min(size.first + 1, demand.device_count),
              std::max(size.second, slot.device.memory_bytes())};
    }
    if (size > closest) std::tie(closest, refusal) = std::pair(size, status);
    return status.ok();
  };
  if (fits(state.slots) || std::ranges::any_of(state.peers, fits)) return absl::OkStatus();
  if (refusal.ok() || demand.device_count == 1) return refusal;
  return {refusal.code(),
          absl::StrCat(refusal.message(), " (a job's devices must all be on one server)")};
}

bool BelongsHere(const State& state, const Job& job) {
  if (state.peers.empty()) return true;
  const bool waits_for_gpu = WaitsForGpu(state, job.demand);
  const int here = Suitability(state.slots, job, waits_for_gpu);
  return here > 0 && std::ranges::none_of(state.peers, [&](const std::vector<Slot>& peer) {
           return Suitability(peer, job, waits_for_gpu) > here;
         });
}

bool BelongsAnywhere(const State& state, const Job& job) {
  const bool waits_for_gpu = WaitsForGpu(state, job.demand);
  const auto suits = [&](const std::vector<Slot>& slots) {
    return Suitability(slots, job, waits_for_gpu) > 0;
  };
  return suits(state.slots) || std::ranges::any_of(state.peers, suits);
}

bool IsIdleElsewhere(const State& state, const Job& job) {
  if (state.peers.empty()) return false;
  const bool waits_for_gpu = WaitsForGpu(state, job.demand);
  const int here = std::max(1, Suitability(state.slots, job, waits_for_gpu));
  const auto idle = [](const Slot& slot) { return slot.device.state() == v1::DEVICE_STATE_IDLE; };
  return std::ranges::any_of(state.peers, [&](const std::vector<Slot>& peer) {
    return std::ranges::any_of(peer, idle) && Suitability(peer, job, waits_for_gpu) >= here &&
           std::ranges::count_if(ChoicesFor(peer, job).members, [&](int index) {
             return idle(peer[index]);
           }) >= job.demand.device_count;
  });
}

bool DefersToPeer(const State& state, const Entry& entry) {
  return state.now - entry.added < kCourtesy && IsIdleElsewhere(state, entry.job);
}

bool IsOwedElsewhere(const State& state, const Entry& entry, const SlotList& devices) {
  if (state.peers.empty()) return false;
  std::optional<double> most;
  for (int index : devices) {
    if (const Entry* running = state.slots[index].running) {
      most = std::max(most.value_or(entry.user->usage), running->user->usage);
    }
  }
  if (!most) return false;
  // Users with equal shares lead by turns, and no job should move for that.
  const double clearly_more = 1.25 * *most + 2 * absl::ToDoubleSeconds(state.options.time_slice);
  if (std::ranges::none_of(state.users, [&](const auto& user) {
        return user.second.devices_elsewhere > 0 && user.second.usage > clearly_more;
      })) {
    return false;
  }
  const bool waits_for_gpu = WaitsForGpu(state, entry.job.demand);
  const int here = std::max(1, Suitability(state.slots, entry.job, waits_for_gpu));
  return std::ranges::any_of(state.peers, [&](const std::vector<Slot>& peer) {
    return Suitability(peer, entry.job, waits_for_gpu) >= here;
  });
}

}  // namespace orrery::scheduler
