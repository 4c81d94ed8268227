// Bodies in the host's memory, in the job's units.
#ifndef ORRERY_SERVER_PHYSICS_BODIES_H_
#define ORRERY_SERVER_PHYSICS_BODIES_H_

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace orrery::physics {

using Vector = std::array<double, 3>;

inline double Dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline double Length(const Vector& a) { return std::sqrt(Dot(a, a)); }
inline bool IsFinite(const Vector& a) {
  return std::isfinite(a[0]) && std::isfinite(a[1]) && std::isfinite(a[2]);
}
inline Vector operator+(const Vector& a, const Vector& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vector operator-(const Vector& a, const Vector& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Vector operator*(double factor, const Vector& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}

// Gravity at one body; a double4 on the device.
struct Field {
  Vector acceleration;
  double potential;
};

// What changes as bodies move.
struct Motion {
  std::vector<Vector> position;
  std::vector<Vector> velocity;
  // Only in the middle of a step, with individual steps. It may be padded.
  std::vector<uint8_t> step_level;
};

struct BodiesView {
  const std::vector<double>& mass;
  const Motion& motion;
};

struct Bodies {
  std::vector<double> mass;
  Motion motion;

  BodiesView view() const { return {mass, motion}; }
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_BODIES_H_
