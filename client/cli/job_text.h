// Jobs and groups in words.
#ifndef ORRERY_CLIENT_CLI_JOB_TEXT_H_
#define ORRERY_CLIENT_CLI_JOB_TEXT_H_

#include <array>
#include <functional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cli/console.h"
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

// OK if the job succeeded. Otherwise why not, as INVALID_ARGUMENT if its bodies were at fault.
absl::Status Outcome(const v1::Job& job);

// "Label     text", aligned with DescribeJob()'s lines. `text` is made printable.
std::string Fact(const std::string& label, const std::string& text);

// Tells the user what is new each time that it is shown a job. For one thread.
class JobReporter {
 public:
  explicit JobReporter(Console& console) : console_(console) {}

  void Update(const v1::Job& job);
  // Calls Update(), for Client::Wait().
  std::function<absl::Status(const v1::Job&)> AsCallback();

  // DescribeJob(), less what the same reader was told already.
  std::string Summary(const v1::Job& job) const;

 private:
  void NoteOnce(const std::string& lines);

  Console& console_;
  std::set<std::string> said_;
  std::string devices_;
  absl::Time reason_said_at_ = absl::InfinitePast();
  int retries_ = 0;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_JOB_TEXT_H_
