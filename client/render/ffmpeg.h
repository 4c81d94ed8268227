// Movies through the ffmpeg program.
#ifndef ORRERY_CLIENT_RENDER_FFMPEG_H_
#define ORRERY_CLIENT_RENDER_FFMPEG_H_

#include <sys/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "client/formats/output_file.h"
#include "client/render/image.h"

namespace orrery::render {

// Owns the process, which writes to a file with no name and sees no text of the user's.
class Ffmpeg {
 public:
  // Whether it makes files that end so, as ".mp4".
  static bool Makes(const std::string& extension);

  static absl::StatusOr<std::unique_ptr<Ffmpeg>> Start(const std::string& extension, int width,
                                                       int height, int frames_a_second);

  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;
  ~Ffmpeg();

  absl::Status Add(const Image& image);
  // Waits for the movie, and writes it to `file` if ffmpeg succeeded.
  absl::Status Finish(formats::OutputFile& file);

 private:
  Ffmpeg() = default;

  // Ends its input, and waits. An error holds what it said.
  absl::Status Wait();

  Descriptor input_;
  Descriptor movie_;
  Descriptor log_;
  pid_t process_ = 0;
};

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_FFMPEG_H_
