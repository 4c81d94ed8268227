// Sorts on the device.
#ifndef ORRERY_SERVER_PHYSICS_TREE_SORTER_H_
#define ORRERY_SERVER_PHYSICS_TREE_SORTER_H_

#include <array>

#include "absl/status/statusor.h"
#include "server/opencl/device.h"
#include "server/physics/throttle.h"

namespace orrery::physics {

// Owns `count` 64-bit keys, each with a 32-bit value. For one thread.
class Sorter {
 public:
  // `lanes` chooses the kernels that suit a GPU.
  static absl::StatusOr<Sorter> Create(opencl::Device& device, int count, bool lanes);

  // A sort may change which buffers these are.
  const opencl::Buffer& keys() const { return keys_[0]; }
  const opencl::Buffer& values() const { return values_[0]; }

  // Stable, by the lowest `bits`; the bits above must be 0.
  absl::Status Sort(int bits, Throttle& throttle);

  // Replaces each uint of a table by the sum of those before it in its row.
  absl::Status ScanRows(const opencl::Buffer& table, int rows, int length,
                        const opencl::Buffer& totals);

 private:
  Sorter(opencl::Queues& queues, int count, bool lanes);

  opencl::Queues* queues_;
  int count_;
  int group_size_;
  int items_;  // Keys a work-item.
  int tiles_;
  opencl::Kernel count_digits_;
  opencl::Kernel scan_rows_;
  opencl::Kernel move_keys_;
  std::array<opencl::Buffer, 2> keys_;
  std::array<opencl::Buffer, 2> values_;
  opencl::Buffer table_;
  opencl::Buffer totals_;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_SORTER_H_
