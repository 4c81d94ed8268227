#include "client/cli/job_physics.h"

#include "client/cli/input.h"
#include "client/cli/names.h"
#include "client/formats/unit_names.h"

namespace orrery::cli {

void SetPhysics(const v1::Job& job, formats::Snapshot& bodies) {
  bodies.units = UnitsName(job.spec().physics().units());
  bodies.gravitational_constant = job.spec().physics().gravitational_constant();
  bodies.softening_kernel = formats::FindKernel(Name(job.spec().physics().softening_kernel()))
                                .value_or(formats::SofteningKernel::kPlummer);
  const auto sizes = job.spec().labels().find(kUnitSizesLabel);
  if (sizes != job.spec().labels().end())
    bodies.unit_sizes = formats::ParseUnitSizes(sizes->second);
}

formats::WriteOptions WithSoftenings(const v1::Job& job, formats::WriteOptions options) {
  const v1::Physics& physics = job.spec().physics();
  options.frame = true;
  options.softening_was_read = job.spec().labels().count(kSofteningLabel) > 0;
  options.softening = physics.softening();
  for (const v1::TypeSoftening& entry : physics.type_softenings()) {
    options.type_softenings[entry.type()] = entry.softening();
  }
  return options;
}

}  // namespace orrery::cli
