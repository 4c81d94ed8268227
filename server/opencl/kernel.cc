#include "server/opencl/kernel.h"

#include "base/status_macros.h"

namespace orrery::opencl {

void Kernel::Return::operator()(cl::Kernel* object) const {
  const absl::MutexLock lock(&pool->mutex_);
  pool->idle_.emplace_back(object);
}

absl::StatusOr<Kernel> KernelPool::Acquire() {
  const absl::MutexLock lock(&mutex_);
  if (idle_.empty()) {
    cl_int code = CL_SUCCESS;
    auto made = std::make_unique<cl::Kernel>(program_, name_.c_str(), &code);
    RETURN_IF_ERROR(Check(code, "create a kernel"));
    idle_.push_back(std::move(made));
  }
  Kernel kernel;
  kernel.object_ = {idle_.back().release(), {this}};
  idle_.pop_back();
  return kernel;
}

}  // namespace orrery::opencl
