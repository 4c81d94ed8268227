// The units in which pairs are summed: G = 1, with lengths and masses scaled by powers of two, so
// that the scaling is exact.
#ifndef UNITS_CL
#define UNITS_CL

#include "real.cl"

// physics::KernelUnits, member for member.
typedef struct {
  double centre[3];
  double per_length;
  double per_mass;
  double softening2;       // Scaled.
  double acceleration;     // The job's units in one of ours.
  double potential;        // Likewise; negative, as kernels sum m / r.
  float softening2_float;  // As an argument it needs no register.
  float dominant_mass;     // Scaled; see pair.cl.
} Units;

INLINE real softening2(Units units) {
  return REAL_BITS == 32 ? units.softening2_float : units.softening2;
}

// From our units to the job's: acceleration in xyz, potential in w.
INLINE double4 to_field(double4 sum, Units units) {
  return (double4)(sum.xyz * units.acceleration, sum.w * units.potential);
}

#endif
