// An adaptive integrator's events, outcomes and mergers, as a frame holds them.
#ifndef ORRERY_SERVER_WORKER_SIGHTINGS_H_
#define ORRERY_SERVER_WORKER_SIGHTINGS_H_

#include "server/physics/adaptive.h"
#include "server/worker/recorder.h"

namespace orrery::worker {

// `snapshot` has its frame, and the identities of the leg's start.
void AddSighting(physics::Sighting sighting, const protocol::Start& start, Snapshot& snapshot);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_SIGHTINGS_H_
