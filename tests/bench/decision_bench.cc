// decision_bench QUEUED USERS [BODIES]: times the scheduler on a full queue, and prints JSON.
// Without BODIES, the jobs have many sizes and priorities; with it, they are all alike.
#include <algorithm>
#include <chrono>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/scheduler/scheduler.h"

namespace orrery::scheduler {
namespace {

constexpr int kDevices = 8;
constexpr size_t kDecisions = 1000;

// Each decision follows the end of one job and the arrival of another. Sorted milliseconds.
std::vector<double> TimeDecisions(int queued, int users, int bodies) {
  Scheduler scheduler;
  for (int i = 0; i < kDevices; ++i) {
    v1::Device device;
    device.set_id(absl::StrCat(i));
    device.set_name("gpu");
    device.set_kind(v1::DEVICE_KIND_GPU);
    device.set_memory_bytes(int64_t{80} << 30);
    device.set_max_buffer_bytes(int64_t{20} << 30);
    device.set_float64(true);
    device.set_state(v1::DEVICE_STATE_IDLE);
    scheduler.SetDevice(device);
  }
  std::mt19937 random(1);
  absl::Time now = absl::UnixEpoch();
  int added = 0;
  const auto add = [&] {
    scheduler.Add({.id = absl::StrCat(added++),
                   .user = absl::StrCat(random() % users),
                   .priority = bodies > 0 ? 0 : static_cast<int>(random() % 201) - 100,
                   .demand = DemandOf({}, bodies > 0 ? bodies : int64_t{100} << random() % 20)},
                  now);
  };
  while (added < queued) add();
  std::deque<std::string> running;
  std::vector<double> times;
  while (times.size() < kDecisions) {
    const auto start = std::chrono::steady_clock::now();
    const Decision decision = scheduler.Decide(now += absl::Milliseconds(10));
    const auto time = absl::FromChrono(std::chrono::steady_clock::now() - start);
    times.push_back(absl::ToDoubleMilliseconds(time));
    for (const Action& action : decision.actions) {
      if (action.kind == Action::kStart || action.kind == Action::kResume) {
        running.push_back(action.job_id);
        continue;
      }
      std::erase(running, action.job_id);
      action.kind == Action::kHold ? scheduler.Held(action.job_id, now)
                                   : scheduler.Unloaded(action.job_id, now);
    }
    if (running.empty()) continue;
    scheduler.Remove(running.front(), now);
    running.pop_front();
    add();
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace
}  // namespace orrery::scheduler

int main(int argc, char** argv) {
  int queued = 0;
  int users = 0;
  int bodies = 0;
  if (argc < 3 || argc > 4 || (argc == 4 && !absl::SimpleAtoi(argv[3], &bodies)) ||
      !absl::SimpleAtoi(argv[1], &queued) || !absl::SimpleAtoi(argv[2], &users) || queued < 1 ||
      users < 1) {
    absl::FPrintF(stderr, "usage: decision_bench QUEUED USERS [BODIES]\n");
    return 2;
  }
  const std::vector<double> times = orrery::scheduler::TimeDecisions(queued, users, bodies);
  absl::PrintF("{\"median_ms\": %g, \"p99_ms\": %g}\n", times[times.size() / 2],
               times[times.size() * 99 / 100]);
}
