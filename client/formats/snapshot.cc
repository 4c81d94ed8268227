#include "client/formats/snapshot.h"

#include <algorithm>
#include <numeric>

namespace orrery::formats {

const char* KernelName(SofteningKernel kernel) {
  return kernel == SofteningKernel::kSpline ? "spline" : "plummer";
}

std::optional<SofteningKernel> FindKernel(const std::string& name) {
  for (const SofteningKernel kernel : {SofteningKernel::kPlummer, SofteningKernel::kSpline}) {
    if (name == KernelName(kernel)) return kernel;
  }
  return std::nullopt;
}

int64_t Snapshot::size() const {
  size_t count = 0;
  ForEachMember(
      [&](auto array, size_t width) { count = std::max(count, (this->*array).size() / width); });
  return static_cast<int64_t>(count);
}

bool Snapshot::consistent() const {
  const auto count = static_cast<size_t>(size());
  bool fits = true;
  ForEachMember([&](auto array, size_t width) {
    fits = fits && ((this->*array).empty() || (this->*array).size() == count * width);
  });
  return fits;
}

Snapshot Select(const Snapshot& snapshot, std::span<const int64_t> places) {
  Snapshot chosen{.system_names = snapshot.system_names,
                  .units = snapshot.units,
                  .gravitational_constant = snapshot.gravitational_constant,
                  .unit_sizes = snapshot.unit_sizes,
                  .time = snapshot.time,
                  .softening_kernel = snapshot.softening_kernel};
  ForEachMember([&](auto array, int64_t width) {
    if ((snapshot.*array).empty()) return;
    (chosen.*array).reserve(places.size() * width);
    for (const int64_t place : places) {
      std::copy_n((snapshot.*array).begin() + place * width, width,
                  std::back_inserter(chosen.*array));
    }
  });
  return chosen;
}

std::vector<int64_t> OrderById(const Snapshot& snapshot) {
  std::vector<int64_t> order(snapshot.id.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t body) { return snapshot.id[body]; });
  return order;
}

void Append(const Snapshot& more, Snapshot& snapshot) {
  ForEachMember([&](auto array, int) {
    (snapshot.*array).insert((snapshot.*array).end(), (more.*array).begin(), (more.*array).end());
  });
}

std::map<int32_t, int64_t> CountTypes(const Snapshot& snapshot) {
  std::map<int32_t, int64_t> counts;
  for (const int32_t type : snapshot.type) ++counts[type];
  return counts;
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
  if (!snapshot.mass.empty()) {
    totals.lightest = std::ranges::min(snapshot.mass);
    totals.heaviest = std::ranges::max(snapshot.mass);
  }
  for (size_t axis = 0; axis < 3 && mass > 0; ++axis) {
    totals.centre_of_mass[axis] = static_cast<double>(moment[axis] / mass);
    totals.centre_of_mass_velocity[axis] = static_cast<double>(momentum[axis] / mass);
  }
  return totals;
}

}  // namespace orrery::formats
