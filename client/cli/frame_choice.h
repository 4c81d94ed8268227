// Which of a job's frames, or of a list of files, the options may name.
#ifndef ORRERY_CLIENT_CLI_FRAME_CHOICE_H_
#define ORRERY_CLIENT_CLI_FRAME_CHOICE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {

// The place of frame `index` among `count`; a negative one counts from the end. `whose` reads as
// "job X".
absl::StatusOr<int64_t> PlaceOfFrame(int64_t index, int64_t count, const std::string& whose);

absl::Status CheckHasFrames(const v1::Job& job);

// Unless --frame names the one that is wanted.
void WarnIfFramesStopShort(const v1::Job& job, const Arguments& arguments, Console& console);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_FRAME_CHOICE_H_
