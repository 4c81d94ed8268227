// A pool of pretend workers on a fake clock. It carries out the scheduler's actions, and fails the
// test at any that a real pool could not.
#ifndef ORRERY_TESTS_UNIT_SCHEDULER_SIMULATED_POOL_H_
#define ORRERY_TESTS_UNIT_SCHEDULER_SIMULATED_POOL_H_

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "server/scheduler/scheduler.h"

namespace orrery::scheduler {

inline constexpr int64_t kDeviceBytes = 1000;
inline constexpr double kForever = 1e9;

struct Work {
  std::string user = "ann";
  double seconds = kForever;
  int priority = 0;
  int64_t bytes = 10;
  int device_count = 1;
  v1::DeviceKind kind = v1::DEVICE_KIND_UNSPECIFIED;
  v1::Precision precision = v1::PRECISION_MIXED;
  double interactions = 0;
  std::string device_type;
  std::vector<std::string> avoided_devices;
  bool small = false;

  Demand demand() const {
    return {{bytes, bytes / 4}, precision, kind, device_count, interactions, false, small};
  }
};

// Its type is its id without the last character: "gpu0" and "gpu1" are alike, and "cpu0" is a CPU.
inline v1::Device MakeDevice(const std::string& id, double speed = 100) {
  v1::Device device;
  device.set_id(id);
  device.set_name(id.substr(0, id.size() - 1));
  device.set_kind(id.starts_with("cpu") ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_GPU);
  device.set_memory_bytes(kDeviceBytes);
  device.set_max_buffer_bytes(kDeviceBytes / 4);
  device.set_float64(true);
  device.set_state(v1::DEVICE_STATE_IDLE);
  device.set_mixed_interactions_per_second(speed);
  device.set_double_interactions_per_second(speed / 2);
  return device;
}

class SimulatedPool {
 public:
  static constexpr double kTick = 0.125;  // A launch: workers answer after one.

  struct Record {
    Work work;
    double submitted = 0;
    double started = -1;
    double ended = -1;
    double ran = 0;
    int holds = 0;
    int evictions = 0;
    bool running = false;
    bool paused = false;
    bool holding = false;
    bool evicting = false;
    std::vector<std::string> devices;  // Where it is loaded.
    std::vector<std::string> last_devices;
  };

  explicit SimulatedPool(const std::vector<v1::Device>& devices, const Options& options = {})
      : scheduler(options), options_(options) {
    for (const v1::Device& device : devices) scheduler.SetDevice(devices_[device.id()] = device);
  }

  void Submit(const std::string& id, const Work& work = {}) {
    jobs[id] = {.work = work, .submitted = seconds};
    scheduler.Add(
        {id, work.user, work.priority, work.demand(), work.device_type, work.avoided_devices},
        now());
    changed_ = true;
  }

  void Cancel(const std::string& id) {
    Unload(id);
    jobs[id].ended = seconds;
    scheduler.Remove(id, now());
  }

  void SetPaused(const std::string& id, bool paused) {
    Record& job = jobs[id];
    job.paused = paused;
    job.holding = job.holding || (paused && job.running);
    paused ? scheduler.Pause(id, now()) : scheduler.Unpause(id, now());
    changed_ = true;
  }

  // In any state but these two, the worker and what it had loaded are gone.
  void SetState(const std::string& device, v1::DeviceState state) {
    devices_[device].set_state(state);
    scheduler.SetDevice(devices_[device]);
    changed_ = true;
    if (state == v1::DEVICE_STATE_IDLE || state == v1::DEVICE_STATE_DRAINING) return;
    for (const std::string& id : std::set(loaded_)) {
      if (std::ranges::count(jobs[id].devices, device) == 0) continue;
      Unload(id);
      scheduler.Unloaded(id, now());
    }
  }

  // Decides only after an event or when it was asked to, as the server does.
  void Run(double duration) {
    for (const double end = seconds + duration; seconds < end;) {
      if (std::exchange(changed_, false) || now() >= next_) Decide();
      seconds += kTick;
      for (const std::string& id : std::set(loaded_)) Tick(id);
    }
  }

  int Running(const std::string& device) const {
    return static_cast<int>(std::ranges::count_if(loaded_, [&](const std::string& id) {
      return jobs.at(id).running && std::ranges::count(jobs.at(id).devices, device) > 0;
    }));
  }
  int Total(int Record::*count) const {
    int total = 0;
    for (const auto& [id, job] : jobs) total += job.*count;
    return total;
  }
  std::string Why(const std::string& id) const { return scheduler.WhyWaiting(id, now()); }
  absl::Time now() const { return absl::UnixEpoch() + absl::Seconds(seconds); }

  Scheduler scheduler;
  double seconds = 0;
  std::map<std::string, Record> jobs;
  std::map<std::string, double> user_seconds;
  std::vector<std::string> first_starts;

 private:
  // A device's unbroken run of one job, or of jobs that overlap.
  struct Turn {
    double start = 0;
    double counted = 0;
  };

  int Seats(const std::string& device) const {
    if (options_.max_jobs_together > 0) return options_.max_jobs_together;
    return device.starts_with("cpu") ? 1 : 320;
  }

  void Unload(const std::string& id) {
    Record& job = jobs[id];
    job.running = job.holding = job.evicting = false;
    job.devices.clear();
    loaded_.erase(id);
    changed_ = true;
  }

  void Tick(const std::string& id) {
    Record& job = jobs[id];
    if (job.running) {
      job.ran += kTick;
      for (const std::string& device : job.devices) {
        if (std::exchange(turns_[device].counted, seconds) < seconds)
          user_seconds[job.work.user] += kTick;
      }
    }
    if (job.ran >= job.work.seconds) return Cancel(id);
    if (job.holding || (job.evicting && job.running)) {
      job.running = job.holding = false;
      scheduler.Held(id, now());
      changed_ = true;
    } else if (job.evicting) {
      Unload(id);
      scheduler.Unloaded(id, now());
    }
  }

  void Decide() {
    const Decision decision = scheduler.Decide(now());
    EXPECT_GT(decision.next, now());
    next_ = decision.next;
    for (const Action& action : decision.actions) Apply(action);
    std::map<std::string, const Work*> seen;
    std::map<std::string, int> riders, by_user;
    std::map<std::string, int64_t> bytes;
    for (const std::string& id : loaded_) {
      const Record& job = jobs[id];
      for (const std::string& device : job.devices) {
        EXPECT_LE(bytes[device] += job.work.bytes, devices_[device].memory_bytes()) << device;
        if (!job.running) continue;
        if (const Work* other = std::exchange(seen[device], &job.work)) {
          EXPECT_TRUE(other->small && job.work.small && other->user == job.work.user) << id;
          EXPECT_LE(1 + ++riders[device], Seats(device)) << device;
          continue;
        }
        const int quota = options_.device_quota ? options_.device_quota(job.work.user) : 0;
        EXPECT_TRUE(++by_user[job.work.user] <= quota || quota == 0) << job.work.user;
      }
    }
  }

  void Apply(const Action& action) {
    Record& job = jobs[action.job_id];
    SCOPED_TRACE(action.job_id);
    ASSERT_LT(job.ended, 0);
    ASSERT_FALSE(job.evicting);
    if (action.kind == Action::kHold) {
      EXPECT_TRUE(job.running && !job.holding);
      EXPECT_GE(seconds - turns_[job.devices[0]].start, absl::ToDoubleSeconds(options_.time_slice));
      job.holding = true;
      ++job.holds;
    } else if (action.kind == Action::kEvict) {
      EXPECT_FALSE(job.devices.empty());
      job.evicting = true;
      ++job.evictions;
    } else {
      EXPECT_FALSE(job.running || job.paused);
      EXPECT_EQ(job.devices,
                action.kind == Action::kStart ? decltype(job.devices){} : action.devices);
      EXPECT_EQ(std::set(action.devices.begin(), action.devices.end()).size(),
                job.work.device_count);
      for (const std::string& id : action.devices) {
        EXPECT_EQ(devices_[id].state(), v1::DEVICE_STATE_IDLE);
        EXPECT_TRUE(!job.work.kind || job.work.kind == devices_[id].kind());
        if (Running(id) == 0) turns_[id].start = seconds;
      }
      job.devices = job.last_devices = action.devices;
      job.running = true;
      loaded_.insert(action.job_id);
      if (job.started < 0) {
        job.started = seconds;
        first_starts.push_back(action.job_id);
      }
    }
  }

  Options options_;
  std::map<std::string, v1::Device> devices_;
  std::map<std::string, Turn> turns_;
  std::set<std::string> loaded_;
  bool changed_ = false;
  absl::Time next_ = absl::InfiniteFuture();
};

}  // namespace orrery::scheduler

#endif  // ORRERY_TESTS_UNIT_SCHEDULER_SIMULATED_POOL_H_
