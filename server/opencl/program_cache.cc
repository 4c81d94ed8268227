#include "server/opencl/program_cache.h"

#include <xxhash.h>

#include <cstdlib>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "kernels/sources.h"

namespace orrery::opencl {
namespace {

// A cache file is the digest of a driver's binary, then the binary.
constexpr char kFormat[] = ".v1";
constexpr size_t kDigestLength = 16;
constexpr size_t kMaxLogLength = 2000;

std::string Digest(std::string_view bytes) {
  return absl::StrCat(absl::Hex(XXH3_64bits(bytes.data(), bytes.size()), absl::kZeroPad16));
}

std::string Options(const ProgramKey& key, const DeviceInfo& info) {
  std::string options =
      absl::StrCat("-cl-std=CL1.2 -cl-denorms-are-zero -w -DNVIDIA_PTX=", info.nvidia_ptx);
  for (const auto& [name, value] : key.defines) absl::StrAppend(&options, " -D", name, "=", value);
  if (info.nvidia_ptx && key.register_limit > 0) {
    absl::StrAppend(&options, " -DLIMITED_REGISTERS -cl-nv-maxrregcount=", key.register_limit);
  }
  return options;
}

std::optional<cl::Program> Load(const Queues& queues, const std::filesystem::path& path,
                                const std::string& options) {
  const std::string bytes = ReadFile(path).value_or("");
  if (bytes.size() <= kDigestLength) return std::nullopt;
  const std::string_view binary = std::string_view(bytes).substr(kDigestLength);
  if (!bytes.starts_with(Digest(binary))) return std::nullopt;
  cl_int code = CL_SUCCESS;
  cl::Program program(queues.context(), {queues.info().handle},
                      cl::Program::Binaries(1, {binary.begin(), binary.end()}), nullptr, &code);
  if (code != CL_SUCCESS || program.build(options.c_str()) != CL_SUCCESS) return std::nullopt;
  return program;
}

// PoCL has a cache of its own, and to give a binary it compiles every kernel once more. That
// doubles a first build to save some 50 ms of each later one, which pays only for small programs.
bool IsWorthSaving(const DeviceInfo& info, const std::string& source) {
  constexpr size_t kSmallSourceBytes = 24 << 10;
  return info.platform != "Portable Computing Language" || source.size() <= kSmallSourceBytes;
}

void Save(const cl::Program& program, const std::filesystem::path& path) {
  if (!CreateDirectories(path.parent_path()).ok()) return;
  const auto binaries = program.getInfo<CL_PROGRAM_BINARIES>();
  if (binaries.size() != 1) return;
  const std::string binary(binaries[0].begin(), binaries[0].end());
  ReplaceFile(path, Digest(binary) + binary).IgnoreError();
}

}  // namespace

std::filesystem::path DefaultCacheFolder() {
  for (const auto& [variable, below] : {std::pair("ORRERY_CACHE_DIR", ""),
                                        {"XDG_CACHE_HOME", "orrery"},
                                        {"HOME", ".cache/orrery"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::filesystem::path(value) / below;
  }
  return {};
}

absl::StatusOr<Kernel> ProgramCache::AcquireKernel(const ProgramKey& key, const char* name) {
  const absl::MutexLock lock(&mutex_);
  if (!programs_.contains(key)) {
    ASSIGN_OR_RETURN(programs_[key].program, Build(key));
    queues_.Tick();
  }
  auto& [program, kernels] = programs_[key];
  return kernels.try_emplace(name, program, name).first->second.Acquire();
}

absl::StatusOr<cl::Program> ProgramCache::Build(const ProgramKey& key) {
  const DeviceInfo& info = queues_.info();
  ASSIGN_OR_RETURN(std::string source, kernels::Source(key.file));
  source.insert(0, key.preamble);
  const std::string options = Options(key, info);
  const std::string identity = absl::StrCat(info.platform, "\n", info.name, "\n",
                                            info.driver_version, "\n", options, source);
  const std::filesystem::path path = folder_ / absl::StrCat(Digest(identity), kFormat);
  if (!folder_.empty()) {
    if (std::optional<cl::Program> program = Load(queues_, path, options)) return *program;
  }

  cl_int code = CL_SUCCESS;
  const cl::Program program(queues_.context(), source, false, &code);
  RETURN_IF_ERROR(Check(code, "create a program"));
  if (code = program.build(options.c_str()); code != CL_SUCCESS) {
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(info.handle);
    return absl::InternalError(absl::StrCat("cannot build ", key.file, " (OpenCL error ", code,
                                            "): ", log.substr(0, kMaxLogLength)));
  }
  if (!folder_.empty() && IsWorthSaving(info, source)) Save(program, path);
  return program;
}

}  // namespace orrery::opencl
