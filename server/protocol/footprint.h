// What a job needs of a device, known before anything is allocated. The server admits and places
// jobs by these bounds, and a test holds the worker to them.
#ifndef ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_
#define ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_

#include <cstdint>

#include "server/protocol/solver_rules.h"

namespace orrery::protocol {

struct Footprint {
  int64_t device_bytes = 0;  // On each device of the job.
  int64_t largest_buffer_bytes = 0;
};

inline Footprint DeviceFootprint(const v1::JobSpec& spec, int64_t body_count) {
  if (MayUseTree(spec.physics(), body_count)) {
    constexpr int64_t kFixedBytes = 12 << 20;
    return {.device_bytes = kFixedBytes + 250 * body_count,
            .largest_buffer_bytes = kFixedBytes + 60 * body_count};
  }
  constexpr int64_t kFixedBytes = 64 << 10;
  const int64_t per_body = spec.physics().precision() == v1::PRECISION_DOUBLE ? 169 : 145;
  return {.device_bytes = kFixedBytes + per_body * body_count,
          .largest_buffer_bytes = kFixedBytes + 34 * body_count};
}

}  // namespace orrery::protocol

#endif  // ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_
