#include "client/formats/snapshot.h"

#include <algorithm>

namespace orrery::formats {

int64_t Snapshot::size() const {
  return std::max({mass.size(), position.size() / 3, velocity.size() / 3, id.size(), type.size(),
                   acceleration.size() / 3, potential.size(), softening.size()});
}

bool Snapshot::consistent() const {
  const auto fits = [count = static_cast<size_t>(size())](const auto& array, size_t columns) {
    return array.empty() || array.size() == count * columns;
  };
  return fits(mass, 1) && fits(position, 3) && fits(velocity, 3) && fits(id, 1) && fits(type, 1) &&
         fits(acceleration, 3) && fits(potential, 1) && fits(softening, 1);
}

Totals SumUp(const Snapshot& snapshot) {
  long double mass = 0;
  long double twice_kinetic = 0;
  std::array<long double, 3> moment = {};
  std::array<long double, 3> momentum = {};
  for (size_t body = 0; body < snapshot.mass.size(); ++body) {
    const long double m = snapshot.mass[body];
    mass += m;
    for (size_t axis = 0; axis < 3; ++axis) {
      const double v = snapshot.velocity[3 * body + axis];
      moment[axis] += m * snapshot.position[3 * body + axis];
      momentum[axis] += m * v;
      twice_kinetic += m * v * v;
    }
  }
  Totals totals{.mass = static_cast<double>(mass),
                .kinetic_energy = static_cast<double>(twice_kinetic / 2)};
  for (size_t axis = 0; axis < 3 && mass > 0; ++axis) {
    totals.centre_of_mass[axis] = static_cast<double>(moment[axis] / mass);
    totals.centre_of_mass_velocity[axis] = static_cast<double>(momentum[axis] / mass);
  }
  return totals;
}

}  // namespace orrery::formats
