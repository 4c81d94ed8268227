// The limits that need no knowledge of the store or the pool.
#ifndef ORRERY_SERVER_API_LIMITS_H_
#define ORRERY_SERVER_API_LIMITS_H_

#include <cstdint>

namespace orrery::api {

struct Limits {
  int64_t max_bodies = int64_t{1} << 28;
  int64_t max_systems = 10'000'000;
  // Days of work at a microsecond a step, and far from where a step would vanish in a float64 time.
  int64_t max_steps = 1'000'000'000'000;
  int64_t max_frames = 1'000'000'000;
  // A name, a group, a request id, or a label's key or value.
  int64_t max_text_bytes = 256;
  int64_t max_labels = 64;
  // Uploads of one user at once. Each takes a thread, and most wait their turn.
  int64_t max_uploads = 64;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_LIMITS_H_
