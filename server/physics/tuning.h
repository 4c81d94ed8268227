// The shape of the direct sum's kernel. It decides the last bits, so a job keeps its tuning.
#ifndef ORRERY_SERVER_PHYSICS_TUNING_H_
#define ORRERY_SERVER_PHYSICS_TUNING_H_

#include "server/physics/force_solver.h"

namespace orrery::physics {

struct Tuning {
  bool lanes = false;  // sweep_lanes.cl, for GPUs, rather than sweep_vectors.cl.
  int tile = 0;        // Targets a work-group; it divides Granule().
  int span = 0;        // Sources a work-group; a multiple of 32.
  int unroll = 1;      // Turns.
  int register_limit = 0;
  bool convoy = false;  // A system that can join one does, and then the rest does not apply.

  bool operator==(const Tuning&) const = default;
};

// Depends on the kind of device, not on its size, so that like devices give the same bits.
Tuning DefaultTuning(bool cpu, Precision precision, int count);

// Work is shared out in rows of this many targets, on every device.
int Granule(int count);

// A body gets one for each earlier tile, and one for each work-group of its own. This bound holds
// for every tuning that suits, so that all devices of a job can use it.
double MaxPartialSums(int count);

// Whether the kernel can take this shape for so many bodies.
bool Suits(const Tuning& tuning, int count);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TUNING_H_
