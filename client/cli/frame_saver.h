// Saves frames as -o, --diagnostics, --events, --outcomes and the options beside them ask.
#ifndef ORRERY_CLIENT_CLI_FRAME_SAVER_H_
#define ORRERY_CLIENT_CLI_FRAME_SAVER_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cpp/client.h"
#include "client/formats/grid.h"
#include "client/formats/output_file.h"
#include "client/formats/writing.h"

namespace orrery::cli {

// A frame that --float32 cannot hold is refused with OUT_OF_RANGE. For one thread.
class FrameSaver {
 public:
  // Checks the options and that the files can be written, and changes nothing. What a format
  // drops is said once on `console`, which must outlive the saver.
  static absl::StatusOr<FrameSaver> Create(const Arguments& arguments, Console& console);

  // Whether -o names a file for each frame.
  bool series() const { return series_; }
  // Whether it needs to see every frame, if only the diagnostics.
  bool wants_every_frame() const {
    return series_ || !diagnostics_.path.empty() || !events_.path.empty() ||
           !outcomes_.path.empty();
  }

  // Refuses --fields that name an array which `sample` lacks.
  absl::Status CheckFields(const formats::Snapshot& sample) const;

  // Refuses a table that such a job cannot fill, and a format that needs arrays which are not
  // saved.
  absl::Status CheckTables(const v1::JobSpec& spec) const;

  // The server knows only their numbers.
  void NameSystems(std::vector<std::string> names) { system_names_ = std::move(names); }
  const std::vector<std::string>& system_names() const { return system_names_; }

  // Forgets -o.
  void SkipBodies() { path_.clear(); }

  // For the frames that the options name, with bodies only for a series.
  v1::StreamFramesRequest Request(const v1::Job& job) const;

  // Takes the frames of that request, in order, and puts them on the job's clock.
  absl::Status Add(const client::Client& client, const v1::Job& job, client::Frame& frame);
  // Those of the bodies, once a frame with events has been added.
  std::span<const int64_t> ids() const { return ids_ ? *ids_ : std::span<const int64_t>(); }

  // Completes the tables. If -o names one file, saves in it the last frame that was added,
  // or with none, the one that the options name. Warns of a series' files past the job's frames.
  absl::Status Finish(const client::Client& client, const v1::Job& job);

  // All of the above, for the frames that are stored now.
  absl::Status SaveStored(const client::Client& client, const v1::Job& job);

  // What has been saved, as labelled lines.
  const std::string& report() const { return report_; }

 private:
  struct Table {
    std::string path;
    std::unique_ptr<formats::OutputFile> file;  // From its first row on.
    int64_t rows = 0;

    absl::Status Open();
  };

  FrameSaver() = default;

  formats::Grid FindGrid(const v1::Job& job) const;
  absl::Status FetchIds(const client::Client& client, const v1::Job& job);

  v1::StreamFramesRequest BodiesRequest(const v1::Job& job) const;
  absl::Status Write(const std::string& path, const v1::Job& job, client::Frame& frame);
  absl::Status SaveOneFrame(const client::Client& client, const v1::Job& job);

  std::string path_;
  bool series_ = false;
  formats::WriteOptions options_;
  Console* console_ = nullptr;
  std::vector<std::string> grid_;
  v1::StreamFramesRequest request_;

  Table diagnostics_;
  Table events_;
  Table outcomes_;
  std::vector<std::string> system_names_;
  std::optional<std::vector<int64_t>> ids_;
  int64_t added_ = 0;
  std::optional<int64_t> last_added_;
  std::string report_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_FRAME_SAVER_H_
