// Saves frames as -o, --diagnostics and the options beside them ask.
#ifndef ORRERY_CLIENT_CLI_FRAME_SAVER_H_
#define ORRERY_CLIENT_CLI_FRAME_SAVER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cpp/client.h"
#include "client/formats/output_file.h"

namespace orrery::cli {

// A frame that --float32 cannot hold is refused with OUT_OF_RANGE. For one thread.
class FrameSaver {
 public:
  // Checks the options and that the files can be written, and changes nothing.
  static absl::StatusOr<FrameSaver> Create(const Arguments& arguments);

  // Whether -o names a file for each frame.
  bool series() const { return series_; }
  // Whether it needs to see every frame, if only the diagnostics.
  bool wants_every_frame() const { return series_ || !diagnostics_path_.empty(); }

  // Refuses --fields that name an array which `sample` lacks.
  absl::Status CheckFields(const formats::Snapshot& sample) const;

  // Forgets -o.
  void SkipBodies() { path_.clear(); }

  // For the frames that the options name, with bodies only for a series.
  v1::StreamFramesRequest Request(const v1::Job& job) const;

  // Takes the frames of that request, in order.
  absl::Status Add(const client::Frame& frame);

  // Completes the diagnostics. If -o names one file, saves in it the last frame that was added,
  // or with none, the one that the options name.
  absl::Status Finish(const client::Client& client, const v1::Job& job);

  // All of the above, for the frames that are stored now.
  absl::Status SaveStored(const client::Client& client, const v1::Job& job);

  // What has been saved, as labelled lines.
  const std::string& report() const { return report_; }

 private:
  FrameSaver() = default;

  v1::StreamFramesRequest BodiesRequest(const v1::Job& job) const;
  absl::Status Write(const std::string& path, const client::Frame& frame) const;
  absl::Status SaveOneFrame(const client::Client& client, const v1::Job& job);

  std::string path_;
  bool series_ = false;
  std::string diagnostics_path_;
  v1::StreamFramesRequest request_;

  std::unique_ptr<formats::OutputFile> diagnostics_;
  int64_t added_ = 0;
  std::optional<int64_t> last_added_;
  std::string report_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_FRAME_SAVER_H_
