// An OpenCL driver for tests: PoCL, with some entries of its dispatch table replaced. The ICD
// loader takes it when OCL_ICD_VENDORS names this library. faults.h says how to make it misbehave.
//
//   FAULTY_DRIVER_GPU     the index of a device that claims to be a GPU
//   FAULTY_DRIVER_MEMORY  the bytes of memory that every device claims to have
//   FAULTY_DRIVER_MISREAD OLD=>NEW, a text that the compiler takes for another
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "tests/faulty_driver/faults.h"

namespace orrery::faulty_driver {
namespace {

cl_icd_dispatch pocl;  // The table as it was.
cl_platform_id pocl_platform;

int IndexOf(cl_device_id device) {
  std::array<cl_device_id, 16> all = {};
  pocl.clGetDeviceIDs(pocl_platform, CL_DEVICE_TYPE_ALL, all.size(), all.data(), nullptr);
  return static_cast<int>(std::ranges::find(all, device) - all.begin());
}

int IndexOf(cl_context context) {
  std::array<cl_device_id, 1> device = {};
  pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, device.data(), nullptr);
  return IndexOf(device[0]);
}

int IndexOf(cl_command_queue queue) {
  std::array<cl_device_id, 1> device = {};
  pocl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, device.data(), nullptr);
  return IndexOf(device[0]);
}

void FlipABit(void* bytes, size_t size) {
  static_cast<std::byte*>(bytes)[size / 2] ^= std::byte{1};
}

template <typename Handle>
Handle Refuse(cl_int code, cl_int* error) {
  if (error != nullptr) *error = code;
  return nullptr;
}

cl_int GetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* value,
                     size_t* size) {
  const auto answer = [&](const auto& claim) {
    if (size != nullptr) *size = sizeof claim;
    if (value != nullptr && room < sizeof claim) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, &claim, sizeof claim);
    return CL_SUCCESS;
  };
  const char* gpu = std::getenv("FAULTY_DRIVER_GPU");
  if (gpu != nullptr && std::atoi(gpu) == IndexOf(device)) {
    if (name == CL_DEVICE_TYPE) return answer(cl_device_type{CL_DEVICE_TYPE_GPU});
    if (name == CL_DEVICE_NAME) return answer("Pretend GPU");
  }
  const char* memory = std::getenv("FAULTY_DRIVER_MEMORY");
  if (memory != nullptr && name == CL_DEVICE_GLOBAL_MEM_SIZE) {
    return answer(static_cast<cl_ulong>(std::atoll(memory)));
  }
  return pocl.clGetDeviceInfo(device, name, room, value, size);
}

cl_program CreateProgram(cl_context context, cl_uint count, const char** texts,
                         const size_t* lengths, cl_int* error) {
  const char* misread = std::getenv("FAULTY_DRIVER_MISREAD");
  if (misread == nullptr || count != 1 || lengths == nullptr) {
    return pocl.clCreateProgramWithSource(context, count, texts, lengths, error);
  }
  const std::string_view rule = misread;
  const std::string_view old_text = rule.substr(0, rule.find("=>"));
  std::string source(texts[0], lengths[0]);
  if (const size_t at = source.find(old_text); at != std::string::npos) {
    source.replace(at, old_text.size(), rule.substr(old_text.size() + 2));
  }
  const char* text = source.c_str();
  return pocl.clCreateProgramWithSource(context, 1, &text, nullptr, error);
}

cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                    cl_int* error) {
  if (Strike("allocate", IndexOf(context)) == Effect::kFail) {
    return Refuse<cl_mem>(CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
  }
  return pocl.clCreateBuffer(context, flags, size, host, error);
}

cl_int WriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                   size_t size, const void* host, cl_uint waits, const cl_event* wait_list,
                   cl_event* event) {
  const std::span bytes(static_cast<const std::byte*>(host), size);
  const Effect effect = Strike("write", IndexOf(queue), bytes);
  if (effect == Effect::kFail) return CL_OUT_OF_RESOURCES;
  std::vector<std::byte> corrupted;
  if (effect == Effect::kCorrupt) {
    corrupted.assign(bytes.begin(), bytes.end());
    FlipABit(corrupted.data(), size);
    host = corrupted.data();
    blocking = CL_TRUE;
  }
  return pocl.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, waits, wait_list,
                                   event);
}

cl_int Launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  if (Strike("launch", IndexOf(queue)) == Effect::kFail) return CL_OUT_OF_RESOURCES;
  return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                     wait_list, event);
}

cl_int ReleaseKernel(cl_kernel kernel) {
  std::array<cl_context, 1> context = {};
  pocl.clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, context.data(), nullptr);
  if (Strike("release", IndexOf(context[0])) == Effect::kFail) return CL_OUT_OF_RESOURCES;
  return pocl.clReleaseKernel(kernel);
}

cl_int ReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                  size_t size, void* host, cl_uint waits, const cl_event* wait_list,
                  cl_event* event) {
  const Effect effect = Strike("read", IndexOf(queue));
  if (effect == Effect::kFail) return CL_OUT_OF_RESOURCES;
  const bool corrupt = effect == Effect::kCorrupt;
  const cl_int code = pocl.clEnqueueReadBuffer(queue, buffer, corrupt ? CL_TRUE : blocking, offset,
                                               size, host, waits, wait_list, event);
  if (corrupt && code == CL_SUCCESS) FlipABit(host, size);
  return code;
}

void* MapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                size_t offset, size_t size, cl_uint waits, const cl_event* wait_list,
                cl_event* event, cl_int* error) {
  const Effect effect = Strike("map", IndexOf(queue));
  if (effect == Effect::kFail) return Refuse<void*>(CL_MAP_FAILURE, error);
  const bool corrupt = effect == Effect::kCorrupt;
  void* mapped = pocl.clEnqueueMapBuffer(queue, buffer, corrupt ? CL_TRUE : blocking, flags, offset,
                                         size, waits, wait_list, event, error);
  if (corrupt && mapped != nullptr) FlipABit(mapped, size);
  return mapped;
}

// Every object of a driver starts with a pointer to the driver's one table.
bool WrapPocl() {
  void* library = dlopen("libpocl.so.2", RTLD_NOW);
  if (library == nullptr) return false;
  const auto find =
      reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
  const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(find("clIcdGetPlatformIDsKHR"));
  if (list(1, &pocl_platform, nullptr) != CL_SUCCESS) return false;

  cl_icd_dispatch* table = *reinterpret_cast<cl_icd_dispatch**>(pocl_platform);
  pocl = *table;
  const auto start = reinterpret_cast<uintptr_t>(table);
  const uintptr_t page = start - start % sysconf(_SC_PAGESIZE);
  if (mprotect(reinterpret_cast<void*>(page), start - page + sizeof *table,
               PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  table->clGetDeviceInfo = GetDeviceInfo;
  table->clCreateProgramWithSource = CreateProgram;
  table->clCreateBuffer = CreateBuffer;
  table->clEnqueueWriteBuffer = WriteBuffer;
  table->clEnqueueNDRangeKernel = Launch;
  table->clReleaseKernel = ReleaseKernel;
  table->clEnqueueReadBuffer = ReadBuffer;
  table->clEnqueueMapBuffer = MapBuffer;
  return true;
}

cl_int GetPlatforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  static const bool wrapped = WrapPocl();
  if (count != nullptr) *count = wrapped ? 1 : 0;
  if (!wrapped) return CL_PLATFORM_NOT_FOUND_KHR;
  if (platforms != nullptr && room > 0) platforms[0] = pocl_platform;
  return CL_SUCCESS;
}

cl_int GetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void* value,
                       size_t* size) {
  return pocl.clGetPlatformInfo(platform, name, room, value, size);
}

}  // namespace
}  // namespace orrery::faulty_driver

// The loader finds everything else through this.
extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  if (std::string_view(name) == "clIcdGetPlatformIDsKHR") {
    return reinterpret_cast<void*>(orrery::faulty_driver::GetPlatforms);
  }
  if (std::string_view(name) == "clGetPlatformInfo") {
    return reinterpret_cast<void*>(orrery::faulty_driver::GetPlatformInfo);
  }
  return nullptr;
}
