// Bodies in memory, and sums over them.
#ifndef ORRERY_CLIENT_FORMATS_SNAPSHOT_H_
#define ORRERY_CLIENT_FORMATS_SNAPSHOT_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace orrery::formats {

// The sizes of the units of length, mass and speed.
struct UnitSizes {
  double centimetres = 0;
  double grams = 0;
  double centimetres_per_second = 0;

  bool operator==(const UnitSizes&) const = default;
};

enum class SofteningKernel { kPlummer, kSpline };

// "plummer" or "spline", and back.
const char* KernelName(SofteningKernel kernel);
std::optional<SofteningKernel> FindKernel(const std::string& name);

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
  std::vector<double> radius;
  std::vector<int64_t> system;  // In an ensemble, the label of each body's system.
  std::vector<int32_t> absorbed;

  // By label, if the systems have names and not numbers.
  std::vector<std::string> system_names;
  // As in unit_names.h; empty if they have no name.
  std::string units;
  // 0 if it is not known.
  double gravitational_constant = 0;
  // As a file stated them, unless they are just those of `units`.
  std::optional<UnitSizes> unit_sizes;
  std::optional<double> time;
  SofteningKernel softening_kernel = SofteningKernel::kPlummer;

  // The number of bodies.
  int64_t size() const;
  // Whether the arrays agree on that number.
  bool consistent() const;

  bool operator==(const Snapshot&) const = default;
};

// Calls visit(pointer to member, values a body) for each array.
template <typename Visit>
void ForEachMember(const Visit& visit) {
  visit(&Snapshot::mass, 1);
  visit(&Snapshot::position, 3);
  visit(&Snapshot::velocity, 3);
  visit(&Snapshot::id, 1);
  visit(&Snapshot::type, 1);
  visit(&Snapshot::acceleration, 3);
  visit(&Snapshot::potential, 1);
  visit(&Snapshot::softening, 1);
  visit(&Snapshot::radius, 1);
  visit(&Snapshot::system, 1);
  visit(&Snapshot::absorbed, 1);
}

// The bodies at `places`, in that order.
Snapshot Select(const Snapshot& snapshot, std::span<const int64_t> places);

// The bodies' places by rising id, those of one id as they are. Empty if they have no ids.
std::vector<int64_t> OrderById(const Snapshot& snapshot);

// Adds the bodies of `more`, which must have the same arrays.
void Append(const Snapshot& more, Snapshot& snapshot);

// How many bodies have each type.
std::map<int32_t, int64_t> CountTypes(const Snapshot& snapshot);

struct Totals {
  double mass = 0;
  double lightest = 0;
  double heaviest = 0;
  double kinetic_energy = 0;  // In the snapshot's own frame.
  std::array<double, 3> centre_of_mass = {};
  std::array<double, 3> centre_of_mass_velocity = {};
};

// Needs masses, positions and velocities. The centre of no mass at all is the origin.
Totals SumUp(const Snapshot& snapshot);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_SNAPSHOT_H_
