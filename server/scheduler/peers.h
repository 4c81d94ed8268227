// What the devices of other servers mean for a job. A job's devices are all on one server.
#ifndef ORRERY_SERVER_SCHEDULER_PEERS_H_
#define ORRERY_SERVER_SCHEDULER_PEERS_H_

#include "absl/status/status.h"
#include "server/scheduler/state.h"

namespace orrery::scheduler {

// CheckFits, for the server that suits best. With no device anywhere, any job may wait for one.
absl::Status CheckFitsAnywhere(const State& state, const Demand& demand);

// This server could run the job, and no other has a better kind or type of device for it.
bool BelongsHere(const State& state, const Job& job);
// Some server, this one included, has working devices that could run it.
bool BelongsAnywhere(const State& state, const Job& job);
// Another server that suits it as well as this one has devices for it with nothing to do.
bool IsIdleElsewhere(const State& state, const Job& job);
// The job has just come, and such a server is given a moment to take it.
bool DefersToPeer(const State& state, const Entry& entry);
// The job would take turns with others on `devices`, although another server that suits it as well
// runs a user who has had clearly more device time than any of theirs.
bool IsOwedElsewhere(const State& state, const Entry& entry, const SlotList& devices);

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_PEERS_H_
