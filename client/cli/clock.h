// A job that starts at its file's time, or at --t-start. The server counts from 0, so the start is
// kept in a label: it is taken off the times that we send, and added to those that we show or save.
#ifndef ORRERY_CLIENT_CLI_CLOCK_H_
#define ORRERY_CLIENT_CLI_CLOCK_H_

#include "absl/status/status.h"
#include "client/cpp/frames.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {

inline constexpr const char* kStartLabel = "orrery.t_start";

double StartTime(const v1::JobSpec& spec);

// Makes the end time of a new `spec` count from its start.
absl::Status StartClock(v1::JobSpec& spec);

// These take times as the server gives them.
double ClockTime(const v1::JobSpec& spec, double elapsed);
v1::Job OnClock(v1::Job job);
void PutOnClock(const v1::JobSpec& spec, client::Frame& frame);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_CLOCK_H_
