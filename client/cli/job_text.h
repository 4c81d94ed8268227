// Jobs and groups in words.
#ifndef ORRERY_CLIENT_CLI_JOB_TEXT_H_
#define ORRERY_CLIENT_CLI_JOB_TEXT_H_

#include <array>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cli/display.h"
#include "orrery/v1/orrery.pb.h"

namespace orrery::cli {

// NaN if it is not among the Lagrangian radii.
double HalfMassRadius(const v1::Structure& structure);
bool LogsEvents(const v1::JobSpec& spec);
absl::Time ToTime(const google::protobuf::Timestamp& time);
std::array<std::pair<v1::JobState, int64_t>, 6> CountsByState(const v1::Group& group);

// As --json and tables have it: QUEUED.
std::string StateName(v1::JobState state);

// As --type-softening takes them.
std::string DescribeTypeSoftenings(const v1::Physics& physics);

// "NVIDIA H100 (GPU) 90%, ..."; empty before the job's first start.
std::string DescribeDevices(const v1::Job& job);

// "90 survived, 10 escapes".
std::string DescribeOutcomes(const v1::EnsembleSummary& summary);

// "3 running, 12 succeeded".
std::string DescribeGroup(const v1::Group& group);

// All about a job, a labelled line a fact.
std::string DescribeJob(const v1::Job& job);
// Parts of that: what is fixed when it is submitted, where it runs, what is fixed at its first
// start, and what it has come to.
std::string DescribeRequest(const v1::Job& job);
std::string DescribeDeviceFact(const v1::Job& job);
std::string DescribeMethod(const v1::Job& job);
std::string DescribeResult(const v1::Job& stored);

// "t = 1.5  step 15/100  4.2 s left".
std::string DescribeProgress(const v1::Job& job);
// With its reason, or its progress.
std::string DescribeState(const v1::Job& job);

// OK if the job succeeded. Otherwise why not, as INVALID_ARGUMENT if its bodies were at fault.
absl::Status Outcome(const v1::Job& job);

// "Label     text", aligned with DescribeJob()'s lines. `text` is made printable.
std::string Fact(const std::string& label, const std::string& text);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_JOB_TEXT_H_
