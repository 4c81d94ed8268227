// Spares the host most of the polling in a wait that comes at every step.
#ifndef ORRERY_SERVER_OPENCL_NAP_H_
#define ORRERY_SERVER_OPENCL_NAP_H_

#include <array>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "server/opencl/queues.h"

namespace orrery::opencl {

// One for each such wait, and for one thread.
class Nap {
 public:
  static constexpr int kRemembered = 8;  // Waits. There is no nap until it has seen as many.

  // Sets the compute queue going and sleeps for length(). Then it calls `wait`.
  absl::Status Before(Queues& queues, absl::FunctionRef<absl::Status()> wait);

  // Most of the shortest recent wait: with individual time steps, long and short ones alternate.
  absl::Duration length() const;
  void Record(absl::Duration waited) { recent_[next_++ % recent_.size()] = waited; }

 private:
  std::array<absl::Duration, kRemembered> recent_;  // With their naps.
  size_t next_ = 0;
};

}  // namespace orrery::opencl

#endif  // ORRERY_SERVER_OPENCL_NAP_H_
