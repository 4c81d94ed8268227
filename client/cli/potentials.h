// External potentials as --potential writes them: "plummer:mass=1,a=0.5".
#ifndef ORRERY_CLIENT_CLI_POTENTIALS_H_
#define ORRERY_CLIENT_CLI_POTENTIALS_H_

#include <string>

#include "absl/status/status.h"
#include "orrery/v1/physics.pb.h"

namespace orrery::cli {

// `text` has one or more, with semicolons between them.
absl::Status AddPotentials(const std::string& text, v1::Physics& physics);

std::string DescribePotential(const v1::ExternalPotential& potential);
// All of them; "none" if there are none.
std::string DescribePotentials(const v1::Physics& physics);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_POTENTIALS_H_
