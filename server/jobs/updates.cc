#include "server/jobs/updates.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/jobs/warnings.h"
#include "server/protocol/solver_rules.h"

namespace orrery::jobs {
namespace {

// The server opens, cuts and removes the file that an extent names.
bool IsSound(const framelog::Extent& extent) {
  const std::string& name = extent.segment();
  if (name.empty()) return extent.length() > 0 && extent.length() == std::ssize(extent.records());
  return !absl::StrContains(name, '/') && name[0] != '.' && extent.offset() >= 0 &&
         extent.length() > 0;
}

void KeepLargest(const v1::ForceError& error, v1::ForceError& largest) {
  largest.set_samples(error.samples());
  largest.set_median(std::max(largest.median(), error.median()));
  largest.set_percentile_99(std::max(largest.percentile_99(), error.percentile_99()));
  largest.set_worst(std::max(largest.worst(), error.worst()));
}

}  // namespace

void ApplyStart(Record& record, const std::vector<v1::Device>& devices, bool machine_has_gpu) {
  v1::Job& job = *record.mutable_job();
  const v1::Scheduling& asked = job.spec().scheduling();
  record.set_attempt(record.attempt() + 1);
  job.clear_placements();
  std::string arithmetic;
  bool unlike = false;
  for (const v1::Device& device : devices) {
    v1::Placement& placement = *job.add_placements();
    placement.set_device_id(device.id());
    placement.set_device_name(device.name());
    placement.set_device_kind(device.kind());
    placement.set_share(1.0 / static_cast<double>(devices.size()));
    absl::StrAppend(&arithmetic, device.name(), " ", device.driver_version(), "\n");
    unlike |= device.name() != devices.front().name();
  }

  // Nothing that an earlier attempt computed is kept unless it got as far as a plan.
  if (!record.has_plan()) {
    record.set_device_type(devices.front().name());
    record.set_arithmetic(arithmetic);
    record.clear_missed_gpu();
    job.clear_bits_may_differ();
  }
  if (arithmetic != record.arithmetic() || (unlike && asked.device_shares().empty())) {
    job.set_bits_may_differ(true);
  }
  if (machine_has_gpu && asked.device_kind() != v1::DEVICE_KIND_CPU &&
      !protocol::PrefersCpu(job.spec(), job.body_count()) &&
      std::ranges::count(devices, v1::DEVICE_KIND_GPU, &v1::Device::kind) == 0) {
    record.set_missed_gpu(true);
  }
  SetWarnings(record);
}

absl::Status CheckUpdate(const Record& record, const protocol::JobUpdate& update) {
  const int64_t all_frames = record.job().spec().output().frames() + 1;
  int64_t next = record.job().frame_count();
  bool halted = record.job().has_halt();
  for (const protocol::StoredFrame& stored : update.frames()) {
    if (std::exchange(halted, stored.has_halt()) || stored.frame().index() != next ||
        next >= all_frames) {
      return absl::DataLossError(absl::StrCat("frame ", stored.frame().index(), " came after ",
                                              next, " of ", all_frames, " frames"));
    }
    if (!IsSound(stored.bodies()) || (stored.has_items() && !IsSound(stored.items()))) {
      return absl::DataLossError("a frame is in no possible place");
    }
    ++next;
  }
  if (update.has_checkpoint() && !IsSound(update.checkpoint().bodies())) {
    return absl::DataLossError("a checkpoint is in no possible place");
  }
  if (next > 0 && !record.has_plan() && !update.has_plan()) {
    return absl::DataLossError("a frame came before the plan");
  }
  if (update.has_ended() && update.ended().code() == 0 && next != all_frames && !halted) {
    return absl::DataLossError(
        absl::StrCat("the job ended after ", next, " of ", all_frames, " frames"));
  }
  if (!std::isfinite(update.progress().fraction())) {
    return absl::DataLossError("the progress is not a number");
  }
  return absl::OkStatus();
}

void ApplyUpdate(Record& record, const protocol::JobUpdate& update) {
  v1::Job& job = *record.mutable_job();
  if (update.has_plan()) {
    *record.mutable_plan() = update.plan();
    *job.mutable_method() = update.plan().method();
  }
  for (const protocol::StoredFrame& stored : update.frames()) {
    if (stored.frame().index() == 0) *job.mutable_initial() = stored.frame().diagnostics();
    *job.mutable_latest() = stored.frame().diagnostics();
    if (job.latest().has_force_error())
      KeepLargest(job.latest().force_error(), *job.mutable_force_error());
    job.set_frame_count(stored.frame().index() + 1);
    job.set_output_bytes(job.output_bytes() + stored.bodies().length() + stored.items().length());
    if (stored.has_halt()) *job.mutable_halt() = stored.halt();
  }
  if (update.has_plan() || !update.frames().empty()) {
    job.set_energy_error(EnergyError(job.initial(), job.latest()));
    SetWarnings(record);
  }
  if (update.has_checkpoint()) record.clear_failures();
  if (update.has_progress()) *job.mutable_progress() = update.progress();
  // Workers note their progress only now and then, and it should never be behind a frame.
  if (!update.frames().empty() && std::abs(job.progress().time()) < std::abs(job.latest().time())) {
    v1::Progress& progress = *job.mutable_progress();
    progress.set_steps(job.latest().step());
    progress.set_time(job.latest().time());
    progress.set_fraction(
        std::max(progress.fraction(), progress.time() / job.spec().physics().end_time()));
  }
  for (int rank = 0; rank < std::min(update.shares_size(), job.placements_size()); ++rank) {
    job.mutable_placements(rank)->set_share(update.shares(rank));
  }
}

}  // namespace orrery::jobs
