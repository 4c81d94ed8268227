#include "client/cli/frame_choice.h"

#include "absl/strings/str_cat.h"
#include "client/cli/names.h"
#include "client/cpp/client.h"

namespace orrery::cli {

absl::StatusOr<int64_t> PlaceOfFrame(int64_t index, int64_t count, const std::string& whose) {
  if (index >= -count && index < count) return index < 0 ? index + count : index;
  return absl::OutOfRangeError(
      absl::StrCat(whose, " has no frame ", index, "; it has frames 0 to ", count - 1));
}

absl::Status CheckHasFrames(const v1::Job& job) {
  if (job.frame_count() > 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("job ", job.id(), " is ", Name(job.state()), " and has no frames",
                   client::IsFinished(job) ? "" : " yet; `orrery wait` waits for it"));
}

void WarnIfFramesStopShort(const v1::Job& job, const Arguments& arguments, Console& console) {
  if (job.state() == v1::JOB_STATE_SUCCEEDED || arguments.frame) return;
  console.Warn(
      absl::StrCat("the job is ", Name(job.state()), ", so its frames stop short of the end time"));
}

}  // namespace orrery::cli
