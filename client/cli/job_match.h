// Whether the job that a request id led to is the job that was asked for.
#ifndef ORRERY_CLIENT_CLI_JOB_MATCH_H_
#define ORRERY_CLIENT_CLI_JOB_MATCH_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"

namespace orrery::cli {

// The first parameter that shapes the result and differs, as "--t-end is 2, not 1"; empty if none
// does. Names, scheduling and limits do not count.
std::string SpecDifference(const v1::JobSpec& asked, const v1::Job& job);

// The same for the job as it was submitted, before any `continue`, and for its bodies too. Their
// values can be compared only once the job has its first frame.
absl::StatusOr<std::string> SubmissionDifference(const client::Client& client,
                                                 const v1::JobSpec& asked,
                                                 const formats::Snapshot& bodies,
                                                 const v1::Job& job);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_JOB_MATCH_H_
