// The scheduler's own records, shared by the files of this folder.
#ifndef ORRERY_SERVER_SCHEDULER_STATE_H_
#define ORRERY_SERVER_SCHEDULER_STATE_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/time/time.h"
#include "server/scheduler/types.h"

namespace orrery::scheduler {

struct Entry;
using SlotList = std::vector<int>;  // Indices into State::slots.

// A job's place among its user's jobs; the lowest goes first. All waiting jobs age at one rate, so
// priority is a head start in time and the order never changes while they wait.
using Seniority = std::pair<absl::Time, int64_t>;

// Unloaded jobs that are alike to the scheduler: if the first cannot start, the others need no
// look. The key is the devices that could take them, their device count, their device type, the
// devices that they avoid, the logarithm of their size, whether they are small, and what else
// tells which server suits them.
using QueueKey = std::tuple<SlotList, int, std::string, std::vector<std::string>, int, bool, int>;
using Queues = std::map<QueueKey, std::map<Seniority, Entry*>>;

struct User {
  double usage = 0;  // Decayed device-seconds, as of State::now.
  int64_t jobs = 0;
  int running_devices = 0;
  int devices_elsewhere = 0;
  double charged = 0;  // The device-seconds that other servers have not been told of.
  Queues queues;
  // When it may next go ahead of fair share, with a new job or with one that has waited long.
  absl::Time next_express = absl::InfinitePast();
  absl::Time next_overdue = absl::InfinitePast();
};

// How long an idle server is given to take a job, before a busy one does.
inline constexpr absl::Duration kCourtesy = absl::Seconds(1);

enum class Phase { kUnloaded, kRunning, kStopping, kHeld };

struct Entry {
  Job job;
  User* user = nullptr;
  int64_t sequence = 0;
  Phase phase = Phase::kUnloaded;
  bool paused = false;
  bool evicting = false;
  bool express = false;  // Its current turn came ahead of fair share.
  SlotList loaded_on;
  // The devices that are being cleared for it. A promise stands whatever arrives later, so no
  // preemption is wasted and none is undone.
  SlotList promised;
  absl::Time since;  // When it began to wait, or to run.
  absl::Time added;
  // Of the job that leads a device. They pass with the lead, as `express` does.
  absl::Time slice_start;
  absl::Time paid_until;
  absl::Duration run_since_load;
  bool queued = false;
  Queues::iterator queue;

  bool on_devices() const { return phase == Phase::kRunning || phase == Phase::kStopping; }
  bool waits_in_place() const {
    return phase == Phase::kHeld && !paused && !evicting && promised.empty();
  }
};

// One device.
struct Slot {
  v1::Device device;
  std::vector<Entry*> loaded;  // In the order of loading.
  Entry* running = nullptr;
  // The small jobs that run beside `running`, which leads them. See riders.h.
  std::vector<Entry*> riders;
  absl::Time last_boarding = absl::InfinitePast();
  bool seat_given_up = false;  // Since then.
  Entry* promised = nullptr;
  absl::Time evict_after = absl::InfinitePast();

  bool usable() const {
    return device.state() == v1::DEVICE_STATE_IDLE || device.state() == v1::DEVICE_STATE_BUSY;
  }
};

// An entry is in its user's queues exactly while it is runnable, unloaded and has no promise. The
// methods keep that and the links between entries and slots true.
struct State {
  // Decays every usage, and charges the jobs that ran past what they paid.
  void AdvanceTo(absl::Time time);

  // Call Dequeue before a change to an entry that may be waiting, and Requeue after it.
  void Dequeue(Entry& entry);
  void Requeue(Entry& entry);

  void Promise(Entry& entry, const SlotList& devices);
  void BreakPromise(Entry& entry);
  // Runs a job on the devices promised to it, and charges its user for a slice.
  Action Run(Entry& entry);
  // Runs a waiting job beside the one that leads a device, free of charge.
  Action Board(Entry& entry, int index);
  // If the job that leads a device is stopping, a rider takes its place: the one of the lowest
  // priority among those that go on, if any does.
  void PassLead(Slot& slot);
  // The last job to stop frees its devices, and is refunded the rest of the slice.
  void Stop(Entry& entry);
  void Unload(Entry& entry);

  Seniority SeniorityOf(const Entry& entry) const;
  bool SliceOver(const Entry& entry) const { return now - entry.slice_start >= options.time_slice; }
  // It has just come, and has never run.
  bool IsNew(const Entry& entry) const;
  // How many small jobs a device runs at once.
  int Seats(const Slot& slot) const;
  bool Shares(const Entry& entry, const Slot& slot) const {
    return entry.job.demand.small && Seats(slot) > 1;
  }
  bool Rides(const Entry& entry) const {
    return entry.on_devices() && slots[entry.loaded_on[0]].running != &entry;
  }
  // It could leave its device and no device would fall idle.
  bool IsMovable(const Entry& entry) const {
    return entry.waits_in_place() || (entry.phase == Phase::kRunning && Rides(entry));
  }
  // Less the devices that its user holds on other servers.
  int DeviceQuota(const Entry& entry) const;
  // Every loaded job, once.
  std::vector<Entry*> Loaded() const;

  Options options;
  absl::Time now = absl::InfinitePast();
  std::vector<Slot> slots;
  std::vector<std::vector<Slot>> peers;  // Only their devices are set.
  absl::Time next_hand_over = absl::InfinitePast();
  absl::Time next_rebalance = absl::InfinitePast();  // A hand-over to a server that is busy too.
  absl::node_hash_map<std::string, Entry> entries;
  absl::node_hash_map<std::string, User> users;
  int64_t next_sequence = 0;
};

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_STATE_H_
