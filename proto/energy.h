// The energy of a frame, and its error, for client and server alike.
// kernels/planets/ensemble.cl and client/python/orrery/_frames.py repeat the rule.
#ifndef ORRERY_PROTO_ENERGY_H_
#define ORRERY_PROTO_ENERGY_H_

#include <cmath>

#include "orrery/v1/frame.pb.h"

namespace orrery {

// The sum that is conserved: kinetic, potential, external, and what mergers took.
inline double TotalEnergy(const v1::Diagnostics& sums) {
  return sums.kinetic_energy() + sums.potential_energy() + sums.external_energy() +
         sums.merger_energy();
}

// What an error is relative to: the energy or, where its parts nearly cancel, their size.
inline double EnergyScale(const v1::Diagnostics& initial) {
  const double energy = std::abs(TotalEnergy(initial));
  const double parts =
      initial.kinetic_energy() + std::abs(initial.potential_energy() + initial.external_energy());
  return energy < 1e-3 * parts ? parts : energy;
}

// As Job.energy_error defines it, for any frame.
inline double EnergyError(const v1::Diagnostics& initial, const v1::Diagnostics& at) {
  if (at.has_ensemble()) return at.ensemble().largest_energy_error();
  const double scale = EnergyScale(initial);
  return scale > 0 ? std::abs(TotalEnergy(at) - TotalEnergy(initial)) / scale : 0;
}

}  // namespace orrery

#endif  // ORRERY_PROTO_ENERGY_H_
