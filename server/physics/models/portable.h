// Functions that round alike on every host, as those of the C library need not.
#ifndef ORRERY_SERVER_PHYSICS_MODELS_PORTABLE_H_
#define ORRERY_SERVER_PHYSICS_MODELS_PORTABLE_H_

#include <cmath>
#include <numbers>

namespace orrery::physics {

inline double PortableExp(double x) {
  const double twos = std::round(x / std::numbers::ln2);
  const double rest = x - twos * std::numbers::ln2;
  double sum = 1;
  for (int k = 13; k > 0; --k) sum = 1 + sum * (rest * (1.0 / k));
  return std::ldexp(sum, static_cast<int>(twos));
}

inline double CosineOfDegrees(double degrees) {
  const double x = std::remainder(degrees, 360) * (std::numbers::pi / 180);
  double sum = 1;
  for (int k = 30; k > 0; k -= 2) sum = 1 - sum * x * x / (k * (k - 1));
  return sum;
}

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_MODELS_PORTABLE_H_
