// Bodies in memory, and sums over them.
#ifndef ORRERY_CLIENT_FORMATS_SNAPSHOT_H_
#define ORRERY_CLIENT_FORMATS_SNAPSHOT_H_

#include <array>
#include <cstdint>
#include <vector>

namespace orrery::formats {

// Each array is empty or covers every body. Vectors lie as x, y, z for one body after another.
struct Snapshot {
  std::vector<double> mass;
  std::vector<double> position;
  std::vector<double> velocity;
  std::vector<int64_t> id;
  std::vector<int32_t> type;
  std::vector<double> acceleration;
  std::vector<double> potential;
  std::vector<double> softening;

  // The number of bodies.
  int64_t size() const;
  // Whether the arrays agree on that number.
  bool consistent() const;

  bool operator==(const Snapshot&) const = default;
};

struct Totals {
  double mass = 0;
  double kinetic_energy = 0;  // In the snapshot's own frame.
  std::array<double, 3> centre_of_mass = {};
  std::array<double, 3> centre_of_mass_velocity = {};
};

// Needs masses, positions and velocities. The centre of no mass at all is the origin.
Totals SumUp(const Snapshot& snapshot);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_SNAPSHOT_H_
