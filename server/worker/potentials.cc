#include "server/worker/potentials.h"

#include "proto/units.h"

namespace orrery::worker {
namespace {

using physics::ExternalPotential;

// The nucleus, bulge, disc and halo of MilkyWayPotential, version 1, in gala (Price-Whelan 2017,
// JOSS 2, 388), with masses in suns and lengths in kpc.
constexpr ExternalPotential kMilkyWay[] = {{ExternalPotential::kHernquist, 1.71e9, 0.07, 0},
                                           {ExternalPotential::kHernquist, 5e9, 1, 0},
                                           {ExternalPotential::kMiyamotoNagai, 6.8e10, 3, 0.28},
                                           {ExternalPotential::kNfw, 5.4e11, 15.62, 0}};

}  // namespace

std::vector<ExternalPotential> ExternalsOf(const v1::Physics& physics) {
  const double g = physics.gravitational_constant();
  std::vector<ExternalPotential> all;
  for (const v1::ExternalPotential& given : physics.external_potentials()) {
    const double gm = g * given.mass();
    const double length = given.scale_length();
    switch (given.kind()) {
      case v1::POTENTIAL_KIND_PLUMMER:
        all.push_back({ExternalPotential::kMiyamotoNagai, gm, 0, length});
        break;
      case v1::POTENTIAL_KIND_MIYAMOTO_NAGAI:
        all.push_back({ExternalPotential::kMiyamotoNagai, gm, length, given.scale_height()});
        break;
      case v1::POTENTIAL_KIND_NFW:
        all.push_back({ExternalPotential::kNfw, gm, length, 0});
        break;
      case v1::POTENTIAL_KIND_MILKY_WAY: {
        const PhysicalUnits sizes = SizesOf(physics.units()).value_or(PhysicalUnits{1, 1, 1});
        const double sun = g * kSolarMass / sizes.kilograms;
        const double kpc = 1000 * kParsec / sizes.metres;
        for (const ExternalPotential& part : kMilkyWay) {
          all.push_back({part.shape, sun * part.gm, kpc * part.length, kpc * part.height});
        }
        break;
      }
      default:  // Hernquist's, or a point mass.
        all.push_back({ExternalPotential::kHernquist, gm, length, 0});
    }
  }
  return all;
}

}  // namespace orrery::worker
