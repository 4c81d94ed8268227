// Kernel objects that are used again rather than released.
//
// OpenCL lets a kernel be released while its launches are queued. NVIDIA's driver 580 then frees
// it when it retires the last of them, and goes on to read it, which crashes if another thread has
// taken that memory. Launches are retired in the driver's own time, so no wait makes it safe.
#ifndef ORRERY_SERVER_OPENCL_KERNEL_H_
#define ORRERY_SERVER_OPENCL_KERNEL_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/bindings.h"

namespace orrery::opencl {

class KernelPool;

// For one thread at a time. It comes with its last owner's arguments, so set them all. It goes back
// to its pool when destroyed, and its launches may still be queued then.
class Kernel {
 public:
  Kernel() = default;
  cl::Kernel& operator*() { return *object_; }

 private:
  friend class KernelPool;

  struct Return {
    void operator()(cl::Kernel* object) const;
    KernelPool* pool;
  };

  std::unique_ptr<cl::Kernel, Return> object_;
};

// The objects of one kernel function: as many as have been in use at once. Thread-safe. It must
// outlive its kernels.
class KernelPool {
 public:
  KernelPool(cl::Program program, std::string name)
      : program_(std::move(program)), name_(std::move(name)) {}

  absl::StatusOr<Kernel> Acquire();

 private:
  friend struct Kernel::Return;

  const cl::Program program_;
  const std::string name_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<cl::Kernel>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_KERNEL_H_
