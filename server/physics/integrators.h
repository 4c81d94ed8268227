// Integrators that compose kick-drift-kick leapfrog stages.
#ifndef ORRERY_SERVER_PHYSICS_INTEGRATORS_H_
#define ORRERY_SERVER_PHYSICS_INTEGRATORS_H_

#include <array>

namespace orrery::physics {

struct Composition {
  int stages = 0;
  std::array<double, 8> weights = {};  // Each stage's share of the step; they sum to 1.
};

inline constexpr Composition kLeapfrog = {1, {1}};

// w = 1 / (2 - 2^(1/3)), 1 - 2w, w. Yoshida 1990, Phys. Lett. A 150, 262.
inline constexpr double kYoshidaWeight = 1.3512071919596576;
inline constexpr Composition kYoshida4 = {3,
                                          {kYoshidaWeight, 1 - 2 * kYoshidaWeight, kYoshidaWeight}};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_INTEGRATORS_H_
