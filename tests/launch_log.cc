// Preloaded before an OpenCL library, it prints the name of each kernel that is launched.
// Oclgrind 21.10's --inst-counts would too, but overruns its table of counts when work-groups call
// different functions.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

extern "C" cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel,
                                         cl_uint work_dim, const size_t* global_work_offset,
                                         const size_t* global_work_size,
                                         const size_t* local_work_size,
                                         cl_uint num_events_in_wait_list,
                                         const cl_event* event_wait_list, cl_event* event) {
  std::array<char, 256> name = {};
  REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  const cl_int code = REAL(clEnqueueNDRangeKernel)(
      command_queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size,
      num_events_in_wait_list, event_wait_list, event);
  if (code == CL_SUCCESS) std::printf("Launched '%s'\n", name.data());
  return code;
}
