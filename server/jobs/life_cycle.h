// The states of a job, and the moves between them. Pure functions.
//
//   QUEUED     -> RUNNING    it gets its devices
//   RUNNING    -> QUEUED     its time slice ends, its worker or the server stops, or the disk fills
//   QUEUED, RUNNING -> PAUSED  by its user, or at a limit
//   PAUSED     -> QUEUED     it is resumed
//   unfinished -> SUCCEEDED, FAILED, CANCELLED
//   SUCCEEDED  -> QUEUED     it is continued
//
// A queued or paused job can end because its worker may finish it before hearing of the change.
#ifndef ORRERY_SERVER_JOBS_LIFE_CYCLE_H_
#define ORRERY_SERVER_JOBS_LIFE_CYCLE_H_

#include <array>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/jobs/record.pb.h"

namespace orrery::jobs {

inline constexpr std::array kUnfinishedStates = {v1::JOB_STATE_QUEUED, v1::JOB_STATE_RUNNING,
                                                 v1::JOB_STATE_PAUSED};
inline constexpr std::array kFinalStates = {v1::JOB_STATE_SUCCEEDED, v1::JOB_STATE_FAILED,
                                            v1::JOB_STATE_CANCELLED};

bool IsFinal(v1::JobState state);
bool CanMove(v1::JobState from, v1::JobState to);
// Such as "queued".
std::string StateName(v1::JobState state);

// A queued job, with no id yet.
Record NewRecord(const std::string& user, const std::string& request_id, const v1::JobSpec& spec,
                 int64_t body_count, absl::Time now);

// Sets the state and the times that go with it. An illegal move is FAILED_PRECONDITION, and changes
// nothing.
absl::Status Move(Record& record, v1::JobState to, const std::string& reason, absl::Time now);

// Extends a job that succeeded by `frames` frames up to `end_time`, leaving its state. Returns the
// new leg, without its bodies.
absl::StatusOr<protocol::Leg> Extend(Record& record, double end_time, int64_t frames);

bool AtWallLimit(const v1::Job& job);

absl::Time ToTime(const google::protobuf::Timestamp& stamp);

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_LIFE_CYCLE_H_
