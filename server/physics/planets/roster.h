// The order of a system's members, and the map's step for them.
#ifndef ORRERY_SERVER_PHYSICS_PLANETS_ROSTER_H_
#define ORRERY_SERVER_PHYSICS_PLANETS_ROSTER_H_

#include <cstdint>
#include <span>

#include "server/physics/bodies.h"

namespace orrery::physics {

// Puts the most massive first. For the map, the others follow from the innermost orbit outwards, as
// Jacobi's coordinates need.
void OrderMembers(BodiesView bodies, double gravity, bool mapping, std::span<int32_t> members);

// One that resolves the pericentre of each ordered member, and of nine in ten test particles; 31
// steps for a circular orbit. Infinite if nothing orbits. The first member must have mass.
double ChooseMapStep(BodiesView bodies, double gravity, std::span<const int32_t> members,
                     std::span<const int32_t> particles = {});

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PLANETS_ROSTER_H_
