#include "server/worker/tuner.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "absl/strings/str_format.h"
#include "server/physics/tuning_search.h"
#include "server/worker/self_test.h"
#include "server/worker/tunings.h"

namespace orrery::worker {
namespace {

// Of the measurements of one tuning, the quickest counts.
constexpr absl::Duration kTimeATuning = absl::Milliseconds(100);

absl::StatusOr<TuningRow> TuneSize(opencl::Device& device, physics::Precision precision,
                                   int count) {
  const opencl::DeviceInfo& info = device.info();
  ASSIGN_OR_RETURN(const physics::SearchOutcome found,
                   physics::SearchTuning(physics::DefaultTuning(info.is_cpu, precision, count),
                                         count, info.nvidia_ptx, [&](const physics::Tuning& tried) {
                                           return TimeForces(device, precision, count, tried,
                                                             kTimeATuning);
                                         }));
  const physics::Tuning& best = found.best;
  absl::PrintF("  %-9s %7d %5d %5d %6d %9d %5d %14.3g %5.1f%%\n",
               precision == physics::Precision::kMixed ? "mixed" : "double", count, best.tile,
               best.span, best.unroll, best.register_limit, found.tried, found.best_speed,
               100 * (found.best_speed / found.first_speed - 1));
  for (const absl::Status& refusal : found.refusals) {
    absl::PrintF("    passed over one: %s\n", refusal.message());
  }
  std::fflush(stdout);
  return RowOf(info, precision, count, best);
}

absl::StatusOr<std::vector<TuningRow>> TuneDevice(const opencl::DeviceInfo& info, int most_bodies) {
  RETURN_IF_ERROR(opencl::CheckAbilities(info));
  // The kernels that lose are not worth keeping.
  ASSIGN_OR_RETURN(std::unique_ptr<opencl::Device> opened, opencl::Device::Open(info, {}));
  // Never closed, which would release its kernels.
  static auto& kept = *new std::vector<std::unique_ptr<opencl::Device>>;
  opencl::Device* device = kept.emplace_back(std::move(opened)).get();
  RETURN_IF_ERROR(TestMemory(*device));
  absl::PrintF("%s\n  precision  bodies  tile  span unroll registers tried interactions/s   gain\n",
               info.name);
  std::vector<TuningRow> rows;
  for (const auto precision : {physics::Precision::kMixed, physics::Precision::kDouble}) {
    for (const int count : physics::TunedSizes(info.is_cpu)) {
      if (count <= most_bodies) {
        ASSIGN_OR_RETURN(rows.emplace_back(), TuneSize(*device, precision, count));
      } else {
        // So that a small system's row does not reach this far.
        rows.push_back(
            RowOf(info, precision, count, physics::DefaultTuning(info.is_cpu, precision, count)));
      }
    }
  }
  return rows;
}

}  // namespace

absl::Status Tune(const std::vector<std::string>& device_ids, int most_bodies) {
  const std::filesystem::path path = TuningsPath();
  if (path.empty()) {
    return absl::FailedPreconditionError("there is no folder for the tunings: set ORRERY_TUNINGS");
  }
  // A file that cannot be read or written is better refused before the search than after it.
  RETURN_IF_ERROR(StoreTunings(path, {}, {}));
  std::set<std::string> tuned;
  for (const opencl::DeviceInfo& info : opencl::Discover().devices) {
    if (std::ranges::count(device_ids, info.id) == 0 || !tuned.insert(info.name).second) continue;
    ASSIGN_OR_RETURN(const std::vector<TuningRow> rows, TuneDevice(info, most_bodies));
    RETURN_IF_ERROR(StoreTunings(path, info, rows));
  }
  absl::PrintF("Stored in %s. A server reads it when it starts.\n", path.string());
  return absl::OkStatus();
}

}  // namespace orrery::worker
