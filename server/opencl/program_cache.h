// Builds each program once, and keeps it in memory and on disk.
#ifndef ORRERY_SERVER_OPENCL_PROGRAM_CACHE_H_
#define ORRERY_SERVER_OPENCL_PROGRAM_CACHE_H_

#include <filesystem>
#include <map>
#include <string>
#include <tuple>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/opencl/queues.h"

namespace orrery::opencl {

// A file of kernels/, and the values of its defines.
struct ProgramKey {
  std::string file;
  std::map<std::string, int> defines;
  int register_limit = 0;  // A work-item; a hint that only some compilers take. 0 is none.
  std::string preamble;    // Generated source, to go before the file.

  bool operator<(const ProgramKey& other) const {
    return std::tie(file, defines, register_limit, preamble) <
           std::tie(other.file, other.defines, other.register_limit, other.preamble);
  }
};

// $ORRERY_CACHE_DIR, else orrery in the user's cache folder; empty if there is none.
std::filesystem::path DefaultCacheFolder();

// Thread-safe. The disk only saves time: an entry that is missing, damaged or refused is built
// again, and a folder that cannot be written is done without.
class ProgramCache {
 public:
  ProgramCache(Queues& queues, std::filesystem::path folder)
      : queues_(queues), folder_(std::move(folder)) {}

  // For the caller alone. The cache must outlive it.
  absl::StatusOr<Kernel> AcquireKernel(const ProgramKey& key, const char* name);

 private:
  struct Entry {
    cl::Program program;
    std::map<std::string, KernelPool> kernels;
  };

  absl::StatusOr<cl::Program> Build(const ProgramKey& key);

  Queues& queues_;
  const std::filesystem::path folder_;
  absl::Mutex mutex_;
  std::map<ProgramKey, Entry> programs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_PROGRAM_CACHE_H_
