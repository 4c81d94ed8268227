#include "server/opencl/discovery.h"

#include <dlfcn.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"

namespace orrery::opencl {
namespace {

namespace fs = std::filesystem;

constexpr char kVendorsVariable[] = "OCL_ICD_VENDORS";
constexpr char kSystemVendors[] = "/etc/OpenCL/vendors";
constexpr char kNvidiaLibrary[] = "libnvidia-opencl.so.1";

// Containers get NVIDIA's library without the file that registers it. Returns a temporary folder
// with the system's registrations and that one, or an empty path if none is needed.
fs::path VendorsWithNvidia() {
  if (std::getenv(kVendorsVariable) != nullptr) return {};
  std::error_code error;
  std::vector<fs::path> registered;
  for (const auto& entry : fs::directory_iterator(kSystemVendors, error)) {
    if (absl::StrContains(ReadFile(entry.path()).value_or(""), "nvidia")) return {};
    registered.push_back(entry.path());
  }
  if (dlopen(kNvidiaLibrary, RTLD_LAZY) == nullptr) return {};
  for (const fs::path& parent : {fs::temp_directory_path(error), fs::path("/dev/shm")}) {
    std::string folder = parent / "orrery-vendors-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) continue;
    for (const fs::path& file : registered) fs::copy(file, folder, error);
    std::ofstream(fs::path(folder) / "orrery-nvidia.icd") << kNvidiaLibrary << "\n";
    return folder;
  }
  return {};
}

std::vector<cl::Platform> LoadPlatforms() {
  const fs::path vendors = VendorsWithNvidia();
  if (!vendors.empty()) setenv(kVendorsVariable, vendors.c_str(), 1);
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);  // No platform is an error here, and an empty list for us.
  std::error_code ignored;
  if (!vendors.empty()) fs::remove_all(vendors, ignored);
  return platforms;
}

std::string Tidy(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text.substr(0, text.find('\0'))));
}

DeviceInfo Describe(const cl::Platform& platform, const cl::Device& device) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  const auto has = [&](const char* name) { return absl::StrContains(extensions, name); };
  DeviceInfo info = {
      .handle = device,
      .name = Tidy(device.getInfo<CL_DEVICE_NAME>()),
      .vendor = Tidy(device.getInfo<CL_DEVICE_VENDOR>()),
      .platform = Tidy(platform.getInfo<CL_PLATFORM_NAME>()),
      .driver_version = Tidy(device.getInfo<CL_DRIVER_VERSION>()),
      .is_cpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0,
      .memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() / 32 * 31),
      .max_buffer_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .max_group_size = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .local_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .float64 = has("cl_khr_fp64") && has("cl_khr_int64_base_atomics"),
      .nvidia_ptx = has("cl_nv_device_attribute_query"),
  };
  if (info.is_cpu) {
    info.float_width =
        std::clamp<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(), 4, 16);
  }

  std::array<char, CL_UUID_SIZE_KHR> uuid = {};
  if (has("cl_khr_device_uuid") &&
      clGetDeviceInfo(device(), CL_DEVICE_UUID_KHR, uuid.size(), uuid.data(), nullptr) == 0) {
    info.id = absl::BytesToHexString({uuid.data(), uuid.size()});
  } else {
    const std::string names = info.platform + info.name;
    info.id = absl::StrCat(absl::Hex(XXH32(names.data(), names.size(), 0), absl::kZeroPad8));
  }
  info.id = absl::StrCat(info.is_cpu ? "cpu-" : "gpu-", info.id);
  return info;
}

}  // namespace

Discovery Discover() {
  Discovery found;
  for (const cl::Platform& platform : LoadPlatforms()) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) found.devices.push_back(Describe(platform, device));
  }
  // The loader lists platforms in the order of a folder, which can change.
  std::ranges::stable_sort(found.devices, {}, [](const DeviceInfo& info) {
    return std::tie(info.is_cpu, info.platform);
  });
  std::map<std::string, int> twins;
  for (int index = 0; DeviceInfo & info : found.devices) {
    info.index = index++;
    if (const int earlier = twins[info.id]++; earlier > 0) absl::StrAppend(&info.id, "-", earlier);
  }

  std::error_code ignored;
  const bool has_nvidia = std::ranges::any_of(found.devices, &DeviceInfo::nvidia_ptx);
  const bool has_gpu = !std::ranges::all_of(found.devices, &DeviceInfo::is_cpu);
  if (!has_nvidia && fs::exists("/dev/nvidiactl", ignored)) {
    found.warnings.push_back(absl::StrCat(
        "this machine has an NVIDIA GPU that OpenCL cannot see: install ", kNvidiaLibrary,
        " (in a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility), and check "
        "CUDA_VISIBLE_DEVICES and ",
        kVendorsVariable));
  } else if (!has_gpu && fs::exists("/dev/kfd", ignored)) {
    found.warnings.emplace_back(
        "this machine has an AMD GPU that OpenCL cannot see: install ROCm's OpenCL driver");
  }
  return found;
}

absl::Status CheckAbilities(const DeviceInfo& info) {
  constexpr int kLocalBytes = 32 << 10;  // The least that OpenCL's full profile allows.
  const int group_size = info.is_cpu ? 128 : 256;
  std::string lack;
  if (!info.float64) {
    lack = "float64 or 64-bit atomics (cl_khr_fp64, cl_khr_int64_base_atomics)";
  } else if (info.max_group_size < group_size) {
    lack = absl::StrCat("work-groups of ", group_size, " (it allows ", info.max_group_size, ")");
  } else if (info.local_bytes < kLocalBytes) {
    lack = absl::StrCat(kLocalBytes, " bytes of local memory (it has ", info.local_bytes, ")");
  } else {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(info.name, " lacks ", lack, "; leave it out with --devices"));
}

}  // namespace orrery::opencl
