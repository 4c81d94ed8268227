// A system's size, mass and centre, which keep float32 in range whatever the job's units are.
// They decide speed and the last bits, never whether a force is right.
#ifndef ORRERY_SERVER_PHYSICS_SCALES_H_
#define ORRERY_SERVER_PHYSICS_SCALES_H_

#include "server/physics/bodies.h"

namespace orrery::physics {

struct Gravity {
  double constant = 1;
  double softening = 0;  // Where bodies have their own, the least of those.
  bool spline = false;   // Rather than Plummer's kernel.
};

struct Scales {
  double length = 1;   // A power of two, near a third of the median radius.
  double mass = 1;     // A power of two, at least the total.
  Vector centre = {};  // At time 0.
  Vector centre_velocity = {};
};

// The largest that is not above `value`, or 1 if there is none with a finite inverse.
double PowerOfTwoBelow(double value);

// By medians, so that a few far bodies change nothing.
Scales MeasureScales(BodiesView bodies, double softening);

// Units of kernels/units.cl, member for member.
struct KernelUnits {
  Vector centre;
  double per_length;
  double per_mass;
  double softening2;
  double acceleration;
  double potential;
  float softening2_float;
  float dominant_mass;
};

KernelUnits UnitsAt(double time, const Scales& scales, const Gravity& gravity);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_SCALES_H_
