// An open device: all that lives as long as its worker.
#ifndef ORRERY_SERVER_OPENCL_DEVICE_H_
#define ORRERY_SERVER_OPENCL_DEVICE_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/opencl/buffer_pool.h"
#include "server/opencl/program_cache.h"
#include "server/opencl/queues.h"
#include "server/opencl/transfer.h"

namespace orrery::opencl {

// Thread-safe, as its parts are.
class Device {
 public:
  static absl::StatusOr<std::unique_ptr<Device>> Open(const DeviceInfo& info,
                                                      const std::filesystem::path& cache_folder);

  const DeviceInfo& info() const { return queues_->info(); }
  Queues& queues() { return *queues_; }
  BufferPool& pool() { return pool_; }
  ProgramCache& programs() { return programs_; }
  Transfer& transfer() { return *transfer_; }

 private:
  Device(std::unique_ptr<Queues> queues, const std::filesystem::path& cache_folder)
      : queues_(std::move(queues)), pool_(*queues_), programs_(*queues_, cache_folder) {}

  std::unique_ptr<Queues> queues_;
  BufferPool pool_;
  ProgramCache programs_;
  std::unique_ptr<Transfer> transfer_;
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_DEVICE_H_
