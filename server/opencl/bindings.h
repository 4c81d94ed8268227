// The Khronos bindings at OpenCL 1.2, without exceptions.
#ifndef ORRERY_SERVER_OPENCL_BINDINGS_H_
#define ORRERY_SERVER_OPENCL_BINDINGS_H_

#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "absl/status/status.h"

namespace orrery::opencl {

// Every error of this folder is INTERNAL, and means that the context can no longer be trusted.
absl::Status Check(cl_int code, const char* action);

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_BINDINGS_H_
