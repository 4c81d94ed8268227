#include "client/formats/elements.h"

#include "absl/strings/str_cat.h"
#include "client/formats/systems.h"

namespace orrery::formats {
namespace {

double& Coordinate(Snapshot& bodies, int64_t body, int index) {
  return (index < 3 ? bodies.position : bodies.velocity)[3 * body + index % 3];
}

PhaseVector PhaseOf(const Snapshot& bodies, int64_t body) {
  const double* x = &bodies.position[3 * body];
  const double* v = &bodies.velocity[3 * body];
  return {x[0], x[1], x[2], v[0], v[1], v[2]};
}

double GravityOf(const Snapshot& bodies) {
  return bodies.gravitational_constant > 0 ? bodies.gravitational_constant : 1;
}

// Some bodies taken as one.
struct Barycentre {
  double mass = 0;
  PhaseVector phase = {};

  void Add(double more, const PhaseVector& at) {
    mass += more;
    for (int i = 0; i < 6; ++i) phase[i] += more / mass * (at[i] - phase[i]);
  }
};

}  // namespace

int64_t FindCentre(const Snapshot& bodies, int64_t first, int64_t count) {
  for (int64_t place = 0; place < count && !bodies.absorbed.empty(); ++place) {
    if (bodies.absorbed[first + place] == 0) return place;
  }
  return 0;
}

absl::Status PlaceOnOrbits(std::span<const Orbit> orbits, Coordinates coordinates, int64_t first,
                           const std::function<std::string(int64_t)>& describe, Snapshot& bodies) {
  const int64_t count = std::ssize(orbits);
  const int64_t centre = FindCentre(bodies, first, count);
  const Barycentre alone{.mass = bodies.mass[first + centre]};
  if (alone.mass <= 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        describe(centre), ": the others orbit this body, but it has no mass; put the star first"));
  }
  Barycentre all = alone;
  for (int64_t place = 0; place < count; ++place) {
    absl::StatusOr<PhaseVector> phase = PhaseVector{};
    if (place != centre) {
      const Barycentre& primary = coordinates == Coordinates::kJacobi ? all : alone;
      const double mass = bodies.mass[first + place];
      phase = ToPhase(orbits[place], GravityOf(bodies) * (primary.mass + mass));
      if (!phase.ok()) {
        return absl::InvalidArgumentError(
            absl::StrCat(describe(place), ": ", phase.status().message()));
      }
      for (int i = 0; i < 6; ++i) (*phase)[i] += primary.phase[i];
      all.Add(mass, *phase);
    }
    for (int i = 0; i < 6; ++i) Coordinate(bodies, first + place, i) = (*phase)[i];
  }
  for (int64_t body = first; body < first + count; ++body) {
    for (int i = 0; i < 6; ++i) {
      double& value = Coordinate(bodies, body, i);
      value = value - all.phase[i] + 0.0;  // Never -0.
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Orbit>> FindOrbits(const Snapshot& bodies, int64_t first, int64_t count,
                                              Coordinates coordinates) {
  const int64_t centre = FindCentre(bodies, first, count);
  Barycentre primary{bodies.mass[first + centre], PhaseOf(bodies, first + centre)};
  if (primary.mass <= 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "body ", centre,
        bodies.system.empty()
            ? ""
            : " of system " + SystemName(bodies.system_names, bodies.system[first]),
        " has no mass, so the others have no orbital elements about it; put the star first"));
  }
  std::vector<Orbit> orbits(count);
  for (int64_t place = 0; place < count; ++place) {
    if (place == centre) continue;
    const double mass = bodies.mass[first + place];
    const PhaseVector phase = PhaseOf(bodies, first + place);
    PhaseVector relative;
    for (int i = 0; i < 6; ++i) relative[i] = phase[i] - primary.phase[i];
    orbits[place] = ToOrbit(relative, GravityOf(bodies) * (primary.mass + mass));
    if (coordinates == Coordinates::kJacobi) primary.Add(mass, phase);
  }
  return orbits;
}

}  // namespace orrery::formats
