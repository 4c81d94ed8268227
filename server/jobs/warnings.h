// What a user should know before trusting a result. Pure functions.
#ifndef ORRERY_SERVER_JOBS_WARNINGS_H_
#define ORRERY_SERVER_JOBS_WARNINGS_H_

#include "server/jobs/record.pb.h"

namespace orrery::jobs {

// As Job.energy_error defines it.
double EnergyError(const v1::Diagnostics& initial, const v1::Diagnostics& latest);

// Replaces Job.warnings with those that hold now.
void SetWarnings(Record& record);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_WARNINGS_H_
