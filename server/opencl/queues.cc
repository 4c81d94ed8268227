#include "server/opencl/queues.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/status_macros.h"

namespace orrery::opencl {
namespace {

// GPU drivers spin a core in their own waits. This sleeps instead, for no longer than it has
// waited so far, so that short waits stay short.
cl_int Poll(const cl::Event& event, Queues::Haste haste) {
  using Clock = std::chrono::steady_clock;
  using std::chrono::microseconds;
  constexpr microseconds kSpin(30);
  const Clock::time_point start = Clock::now();
  while (true) {
    cl_int state = CL_COMPLETE;
    const cl_int code = event.getInfo(CL_EVENT_COMMAND_EXECUTION_STATUS, &state);
    if (code != CL_SUCCESS) return code;
    if (state <= CL_COMPLETE) return state;
    const Clock::duration waited = Clock::now() - start;
    if (haste == Queues::Haste::kLazy) {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited, microseconds(5000)));
    } else if (waited > kSpin) {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 16, microseconds(400)));
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Queues>> Queues::Create(const DeviceInfo& info) {
  auto queues = std::make_unique<Queues>();
  queues->info_ = info;
  cl_int code = CL_SUCCESS;
  queues->context_ = cl::Context(info.handle, nullptr, nullptr, nullptr, &code);
  RETURN_IF_ERROR(Check(code, "create a context"));
  for (cl::CommandQueue* queue : {&queues->compute_, &queues->copy_, &queues->aside_}) {
    *queue = cl::CommandQueue(queues->context_, info.handle, 0, &code);
    RETURN_IF_ERROR(Check(code, "create a queue"));
  }
  return queues;
}

absl::Status Queues::Clear(const cl::Buffer& buffer, size_t start, size_t bytes) {
  return Check(compute_.enqueueFillBuffer(buffer, cl_uint4{}, start, bytes), "clear a buffer");
}

absl::Status Queues::Copy(const cl::Buffer& from, const cl::Buffer& to, size_t bytes) {
  return Check(compute_.enqueueCopyBuffer(from, to, 0, 0, bytes), "copy a buffer");
}

absl::StatusOr<cl::Event> Queues::MarkOn(cl::CommandQueue& queue) {
  cl::Event event;
  RETURN_IF_ERROR(Check(queue.enqueueMarkerWithWaitList(nullptr, &event), "enqueue a marker"));
  RETURN_IF_ERROR(Check(queue.flush(), "flush a queue"));
  return event;
}

absl::Status Queues::Wait(const cl::Event& event, Haste haste) {
  if (!info_.is_cpu) RETURN_IF_ERROR(Check(Poll(event, haste), "complete a command"));
  // Also after polling: only this call promises that the host sees what was read.
  RETURN_IF_ERROR(Check(event.wait(), "complete a command"));
  Tick();
  return absl::OkStatus();
}

absl::Status Queues::EnqueueBeside(Kernel& kernel, Grid grid,
                                   absl::FunctionRef<absl::Status()> others) {
  ASSIGN_OR_RETURN(const cl::Event earlier, Mark());
  const std::vector<cl::Event> after = {earlier};
  std::vector<cl::Event> done(1);
  RETURN_IF_ERROR(Check(copy_.enqueueNDRangeKernel(*kernel, cl::NullRange, grid.global(),
                                                   grid.local(), &after, done.data()),
                        "launch a kernel"));
  absl::Status status = Check(copy_.flush(), "flush the copy queue");
  if (status.ok()) status = others();
  status.Update(Check(compute_.enqueueBarrierWithWaitList(&done), "join the two queues"));
  return status;
}

absl::Status Queues::Finish() {
  ASSIGN_OR_RETURN(const cl::Event event, Mark());
  return Wait(event);
}

}  // namespace orrery::opencl
