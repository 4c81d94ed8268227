// Disc galaxies in live halos, with G = 1 and a total mass of 1.
#ifndef ORRERY_SERVER_PHYSICS_MODELS_GALAXY_H_
#define ORRERY_SERVER_PHYSICS_MODELS_GALAXY_H_

#include <vector>

#include "server/physics/models/component.h"

namespace orrery::physics {

struct GalaxyOrbit {
  double mass_ratio = 1;
  double pericentre = 0;
  double separation = 1;
  double inclination = 0;  // In degrees.
};

// A galaxy needs three bodies.
std::vector<Component> Galaxy(int count);
std::vector<Component> TwoGalaxies(int count, const GalaxyOrbit& orbit);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_MODELS_GALAXY_H_
