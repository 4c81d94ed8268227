// Isotropic spheres in equilibrium, as tables for kernels/models/isotropic.cl.
#ifndef ORRERY_SERVER_PHYSICS_MODELS_SPHERES_H_
#define ORRERY_SERVER_PHYSICS_MODELS_SPHERES_H_

#include <functional>
#include <vector>

#include "server/physics/models/component.h"

namespace orrery::physics {

// The columns of a table, whose radii rise.
enum SphereRow {
  kSphereRadius,
  kSphereMass,   // The share within: 0 in the first row, and 1 where bodies end.
  kSphereDepth,  // Of the potential, below that of the last row.
  kSphereStates  // The integral of the distribution function from 0 to that depth.
};

struct DensityAt {
  double radius;
  double density;  // In any unit.
};

// A sphere of `mass` (G = 1) with a falling density, in its own potential and that of a further
// mass within each radius.
ModelTable IsotropicSphere(const std::vector<DensityAt>& profile, double mass,
                           const std::function<double(double)>& further_mass = {});

// Of scale length 1, times exp(-(r / taper)^2), out to `edge`.
std::vector<DensityAt> HernquistProfile(double taper, double edge);

// These two are of unit mass, and of no particular size.
ModelTable KingSphere(double w0);
ModelTable HernquistSphere();

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_MODELS_SPHERES_H_
