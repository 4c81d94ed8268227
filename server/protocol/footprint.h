// What a job needs of a device, known before anything is allocated. The server admits and places
// jobs by these bounds, and a test holds the worker to them.
#ifndef ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_
#define ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_

#include <cstdint>

#include "server/framelog/writer.h"
#include "server/protocol/solver_rules.h"

namespace orrery::protocol {

// The most that the systems under way in an ensemble take.
inline constexpr int64_t kSlotBytes = 256 << 20;

struct Footprint {
  int64_t device_bytes = 0;  // On each device of the job.
  int64_t largest_buffer_bytes = 0;
};

// Of the state, the solver and the integrator.
inline Footprint MethodFootprint(const v1::JobSpec& spec, int64_t body_count) {
  if (IsPlanetary(spec.physics()) && spec.task() == v1::TASK_SIMULATE) {
    // Slots for the systems under way, or the table of the massive bodies' motion.
    const int64_t fixed =
        spec.has_ensemble() ? std::min(kSlotBytes, 24'000 * body_count) : int64_t{32} << 20;
    return {
        .device_bytes = (1 << 20) + fixed + (spec.has_ensemble() ? 200 : 1100) * body_count,
        .largest_buffer_bytes = (1 << 20) + fixed + (spec.has_ensemble() ? 34 : 420) * body_count};
  }
  if (RunsAdaptively(spec)) {
    // Hermite. The fixed part is for the partial sums of small blocks.
    constexpr int64_t kFixedBytes = 4 << 20;
    return {.device_bytes = kFixedBytes + 900 * body_count,
            .largest_buffer_bytes = kFixedBytes + 360 * body_count};
  }
  if (MayUseTree(spec.physics(), body_count)) {
    constexpr int64_t kFixedBytes = 12 << 20;
    return {.device_bytes = kFixedBytes + 250 * body_count,
            .largest_buffer_bytes = kFixedBytes + 60 * body_count};
  }
  constexpr int64_t kFixedBytes = 64 << 10;
  const int64_t per_body = spec.physics().precision() == v1::PRECISION_DOUBLE ? 169 : 145;
  // A small system's berth in a convoy, which its company's size and number may each double.
  const int64_t berths = body_count * (body_count <= kMostRiderBodies ? 768
                                       : body_count < 8192            ? 200
                                                                      : 0);
  return {.device_bytes = kFixedBytes + per_body * body_count + berths,
          .largest_buffer_bytes = kFixedBytes + 34 * body_count + berths};
}

inline Footprint DeviceFootprint(const v1::JobSpec& spec, int64_t body_count) {
  Footprint footprint = MethodFootprint(spec, body_count);
  if (!spec.physics().external_potentials().empty()) {
    footprint.device_bytes += (16 << 10) + 41 * std::min<int64_t>(body_count, 1 << 16);
  }
  if (spec.output().structure()) footprint.device_bytes += 40 << 10;
  // A model's tables and partial sums; its bodies take less than the state does.
  if (spec.has_model())
    footprint.device_bytes += (160 << 10) + 82 * std::min<int64_t>(body_count, 4096);
  return footprint;
}

// Whether so many frames or checkpoints of a job live in the job database. The size of events and
// of an integrator's own state is not known beforehand.
inline bool StoresInline(const v1::JobSpec& spec, int64_t body_count, int64_t sets) {
  return !IsAdaptive(spec.physics()) && framelog::FitsInline(body_count, sets);
}

}  // namespace orrery::protocol

#endif  // ORRERY_SERVER_PROTOCOL_FOOTPRINT_H_
