#include "server/physics/tree/sorter.h"

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr int kDigits = 256;
// A key's pass takes about as long as this many direct interactions.
constexpr double kPassWork = 60;

}  // namespace

Sorter::Sorter(opencl::Queues& queues, int count, bool lanes)
    : queues_(&queues),
      count_(count),
      group_size_(lanes ? kDigits : 1),
      items_(lanes ? 8 : 16384),
      tiles_((count - 1) / (group_size_ * items_) + 1) {}

absl::StatusOr<Sorter> Sorter::Create(opencl::Device& device, int count, bool lanes) {
  Sorter sorter(device.queues(), count, lanes);
  const opencl::ProgramKey key = {
      "sort.cl",
      {{"REAL_BITS", 32}, {"WIDTH", 1}, {"GROUP", sorter.group_size_}, {"ITEMS", sorter.items_}}};
  ASSIGN_OR_RETURN(sorter.count_digits_, device.programs().AcquireKernel(key, "count_digits"));
  ASSIGN_OR_RETURN(sorter.scan_rows_, device.programs().AcquireKernel(key, "scan_rows"));
  ASSIGN_OR_RETURN(sorter.move_keys_, device.programs().AcquireKernel(key, "move_keys"));
  opencl::BufferPool& pool = device.pool();
  for (const int side : {0, 1}) {
    ASSIGN_OR_RETURN(sorter.keys_[side], pool.Acquire(sizeof(cl_ulong) * count));
    ASSIGN_OR_RETURN(sorter.values_[side], pool.Acquire(sizeof(cl_uint) * count));
  }
  ASSIGN_OR_RETURN(sorter.table_, pool.Acquire(sizeof(cl_uint) * kDigits * sorter.tiles_));
  ASSIGN_OR_RETURN(sorter.totals_, pool.Acquire(sizeof(cl_uint) * kDigits));
  return sorter;
}

absl::Status Sorter::Sort(int bits, Throttle& throttle) {
  const opencl::Grid grid = {tiles_, group_size_};
  for (int shift = 0; shift < bits; shift += 8) {
    RETURN_IF_ERROR(queues_->Launch(count_digits_, grid, *keys_[0], count_, shift, *table_));
    RETURN_IF_ERROR(ScanRows(table_, kDigits, tiles_, totals_));
    RETURN_IF_ERROR(queues_->Launch(move_keys_, grid, *keys_[0], *values_[0], count_, shift,
                                    *table_, *totals_, *keys_[1], *values_[1]));
    std::swap(keys_[0], keys_[1]);
    std::swap(values_[0], values_[1]);
    RETURN_IF_ERROR(throttle.Launched(kPassWork * count_));
  }
  return absl::OkStatus();
}

absl::Status Sorter::ScanRows(const opencl::Buffer& table, int rows, int length,
                              const opencl::Buffer& totals) {
  return queues_->Launch(scan_rows_, {rows, group_size_}, *table, length, *totals);
}

}  // namespace orrery::physics
