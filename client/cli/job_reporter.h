// A job on the console, while a command follows it.
#ifndef ORRERY_CLIENT_CLI_JOB_REPORTER_H_
#define ORRERY_CLIENT_CLI_JOB_REPORTER_H_

#include <functional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cli/console.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {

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

#endif  // ORRERY_CLIENT_CLI_JOB_REPORTER_H_
