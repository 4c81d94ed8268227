#include "server/opencl/bindings.h"

#include "absl/strings/str_cat.h"

namespace orrery::opencl {
namespace {

// The errors that tell an operator something; the rest are faults of ours or of the driver.
const char* Meaning(cl_int code) {
  switch (code) {
    case CL_DEVICE_NOT_AVAILABLE:
      return " (the device is not available)";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return " (the device is out of memory)";
    case CL_OUT_OF_RESOURCES:
      return " (the device is out of resources)";
    case CL_OUT_OF_HOST_MEMORY:
      return " (the host is out of memory)";
    case CL_INVALID_WORK_GROUP_SIZE:
      return " (the driver does not allow this kernel so large a work-group)";
    default:
      return "";
  }
}

}  // namespace

absl::Status Check(cl_int code, const char* action) {
  if (code == CL_SUCCESS) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("cannot ", action, ": OpenCL error ", code, Meaning(code)));
}

}  // namespace orrery::opencl
