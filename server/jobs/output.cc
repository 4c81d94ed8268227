#include "server/jobs/output.h"

#include <algorithm>

#include "server/framelog/writer.h"
#include "server/jobs/life_cycle.h"

namespace orrery::jobs {

int64_t FrameBytes(const v1::Job& job) {
  // A radius and whether it is absorbed; a system's label and, at worst, half an outcome.
  const int64_t more =
      (job.spec().physics().collisions() ? 8 + 4 : 0) + (job.spec().has_ensemble() ? 8 + 32 : 0);
  return framelog::SetBytes(job.body_count(), job.spec().task() == v1::TASK_FORCES) +
         more * job.body_count();
}

double WholeOutputBytes(const v1::Job& job) {
  return (static_cast<double>(job.spec().output().frames()) + 1) *
         static_cast<double>(FrameBytes(job));
}

int64_t FrameLimit(const v1::Job& job, int64_t max_output_bytes) {
  const int64_t own = job.spec().output().limit_bytes();
  return (own > 0 ? std::min(own, max_output_bytes) : max_output_bytes) / FrameBytes(job);
}

int64_t ChargedBytes(const Record& record) {
  const v1::Job& job = record.job();
  if (IsFinal(job.state())) return job.output_bytes();
  const int64_t own = job.spec().output().limit_bytes();
  const double planned =
      std::min({WholeOutputBytes(job), own > 0 ? static_cast<double>(own) : 0x1p62, 0x1p62});
  return record.input_bytes() + std::max(job.output_bytes(), static_cast<int64_t>(planned));
}

}  // namespace orrery::jobs
