// Where pictures go: one PNG, one for each frame, or a movie.
#ifndef ORRERY_CLIENT_RENDER_OUTPUT_H_
#define ORRERY_CLIENT_RENDER_OUTPUT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/output_file.h"
#include "client/render/ffmpeg.h"
#include "client/render/image.h"
#include "client/render/png.h"

namespace orrery::render {

// A file keeps what it had until it is replaced whole. For one thread.
class Output {
 public:
  // The extension names the format, and {frame} in a PNG's name stands for each frame's number. A
  // pipe with no extension, or "-", gets a PNG. INVALID_ARGUMENT if it could not be written now.
  static absl::StatusOr<Output> Create(const std::string& path, int frames_a_second);

  // Whether it takes more than one picture.
  bool moves() const;
  const std::string& path() const { return path_; }

  // Call Begin(), then Add() `count` times with images of that size, then Finish().
  absl::Status Begin(int64_t count, int width, int height);
  absl::Status Add(int64_t frame, const Image& image);
  absl::Status Finish();

 private:
  Output() = default;

  std::string path_;
  std::string extension_;
  int frames_a_second_ = 0;
  // For a movie, the file and one of its two makers.
  std::unique_ptr<formats::OutputFile> file_;
  std::optional<ApngEncoder> apng_;
  std::unique_ptr<Ffmpeg> ffmpeg_;
};

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_OUTPUT_H_
