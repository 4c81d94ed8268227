// What a frame's file must keep of its job, for a run of it to have the same physics.
#ifndef ORRERY_CLIENT_CLI_JOB_PHYSICS_H_
#define ORRERY_CLIENT_CLI_JOB_PHYSICS_H_

#include "client/formats/snapshot.h"
#include "client/formats/writing.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {

// Gives a frame's bodies the units, G and softening kernel of their job.
void SetPhysics(const v1::Job& job, formats::Snapshot& bodies);

// The options with the job's softenings, for bodies that have none of their own.
formats::WriteOptions WithSoftenings(const v1::Job& job, formats::WriteOptions options);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_JOB_PHYSICS_H_
