#ifndef FAULT_CL
#define FAULT_CL

#include "real.cl"

// `fault` holds 0, or the first step (counting from 1) that left a value that is not finite.
INLINE void check_finite(double3 value, long step, global long* fault) {
  if (!(isfinite(value.x) && isfinite(value.y) && isfinite(value.z))) atom_cmpxchg(fault, 0L, step);
}

#endif
