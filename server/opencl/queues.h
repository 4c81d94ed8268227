// A device's context and its in-order queues: compute, copy, and one aside for long runs of
// launches that the other two should not wait behind.
#ifndef ORRERY_SERVER_OPENCL_QUEUES_H_
#define ORRERY_SERVER_OPENCL_QUEUES_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/opencl/discovery.h"
#include "server/opencl/kernel.h"

namespace orrery::opencl {

// Work-items in two dimensions; work-groups are `group_size` by 1.
struct Grid {
  int64_t groups = 1;
  int group_size = 1;
  int64_t rows = 1;

  // One work-item an element, rounded up to whole groups.
  static Grid Over(int64_t elements, int64_t rows = 1) {
    constexpr int kGroupSize = 128;
    return {(elements + kGroupSize - 1) / kGroupSize, kGroupSize, rows};
  }

  cl::NDRange global() const { return cl::NDRange(groups * group_size, rows); }
  cl::NDRange local() const { return cl::NDRange(group_size, 1); }
};

template <typename... Arguments>
absl::Status SetArguments(Kernel& kernel, const Arguments&... arguments) {
  [[maybe_unused]] cl_uint index = 0;
  cl_int code = CL_SUCCESS;
  ((code = code != CL_SUCCESS ? code : (*kernel).setArg(index++, arguments)), ...);
  return Check(code, "set a kernel's argument");
}

// Thread-safe.
class Queues {
 public:
  static absl::StatusOr<std::unique_ptr<Queues>> Create(const DeviceInfo& info);

  template <typename... Arguments>
  static absl::Status LaunchOn(cl::CommandQueue& queue, Kernel& kernel, Grid grid,
                               const Arguments&... arguments) {
    absl::Status status = SetArguments(kernel, arguments...);
    if (!status.ok()) return status;
    return Check(queue.enqueueNDRangeKernel(*kernel, cl::NullRange, grid.global(), grid.local()),
                 "launch a kernel");
  }

  // Enqueues a kernel on the compute queue.
  template <typename... Arguments>
  absl::Status Launch(Kernel& kernel, Grid grid, const Arguments&... arguments) {
    return LaunchOn(compute_, kernel, grid, arguments...);
  }

  // The same, with the arguments that it has.
  absl::Status Enqueue(Kernel& kernel, Grid grid) { return Launch(kernel, grid); }

  // Lets a kernel run at the same time as what `others` enqueues, which must use no memory that it
  // writes, and write none that it uses. What is enqueued later waits for both.
  absl::Status EnqueueBeside(Kernel& kernel, Grid grid, absl::FunctionRef<absl::Status()> others);

  // Enqueues zeros for part of a buffer, in whole 16-byte units.
  absl::Status Clear(const cl::Buffer& buffer, size_t start, size_t bytes);

  absl::Status Copy(const cl::Buffer& from, const cl::Buffer& to, size_t bytes);

  // An event for all that the compute queue has been given so far, which is also set going.
  absl::StatusOr<cl::Event> Mark() { return MarkOn(compute_); }
  static absl::StatusOr<cl::Event> MarkOn(cl::CommandQueue& queue);

  // Whether the device runs dry when a wait ends late.
  enum class Haste { kPrompt, kLazy };

  // Blocks without spinning. The event's queue must have been flushed.
  absl::Status Wait(const cl::Event& event, Haste haste = Haste::kPrompt);

  // Waits for the compute queue.
  absl::Status Finish();

  // Signs of life, for whoever watches for a hang: every wait that ends is one.
  void Tick() { ++ticks_; }
  int64_t ticks() const { return ticks_; }

  const DeviceInfo& info() const { return info_; }
  const cl::Context& context() const { return context_; }
  cl::CommandQueue& compute() { return compute_; }
  cl::CommandQueue& copy() { return copy_; }
  cl::CommandQueue& aside() { return aside_; }

 private:
  DeviceInfo info_;
  cl::Context context_;
  cl::CommandQueue compute_;
  cl::CommandQueue copy_;
  cl::CommandQueue aside_;
  std::atomic<int64_t> ticks_ = 0;
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_QUEUES_H_
