#include "client/render/output.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/series.h"

namespace orrery::render {

using formats::OutputFile;

absl::StatusOr<Output> Output::Create(const std::string& path, int frames_a_second) {
  Output output;
  output.path_ = path;
  output.frames_a_second_ = frames_a_second;
  std::string& extension = output.extension_;
  extension = absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension.empty() && OutputFile::IsStream(path)) extension = ".png";
  if (extension != ".png" && extension != ".apng" && !Ffmpeg::Makes(extension)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot tell the format of ", path,
        "; end it in .png for a picture, or in .apng, .mp4, .webm or .gif for a movie"));
  }
  if (extension != ".png" && formats::IsSeries(path)) {
    return absl::InvalidArgumentError("{frame} goes with .png; a movie holds every frame");
  }
  if (const absl::Status check = OutputFile::Check(formats::FramePath(path, 0)); !check.ok()) {
    return absl::InvalidArgumentError(check.message());
  }
  return output;
}

bool Output::moves() const { return extension_ != ".png" || formats::IsSeries(path_); }

absl::Status Output::Begin(int64_t count, int width, int height) {
  if (extension_ == ".png") return absl::OkStatus();
  ASSIGN_OR_RETURN(file_, OutputFile::Create(path_));
  if (extension_ == ".apng") {
    apng_.emplace(count, frames_a_second_);
  } else {
    ASSIGN_OR_RETURN(ffmpeg_, Ffmpeg::Start(extension_, width, height, frames_a_second_));
  }
  return absl::OkStatus();
}

absl::Status Output::Add(int64_t frame, const Image& image) {
  if (ffmpeg_ != nullptr) return ffmpeg_->Add(image);
  ASSIGN_OR_RETURN(const std::string bytes, apng_ ? apng_->Add(image) : EncodePng(image));
  return apng_ ? file_->Write(bytes) : OutputFile::Replace(formats::FramePath(path_, frame), bytes);
}

absl::Status Output::Finish() {
  if (ffmpeg_ != nullptr) RETURN_IF_ERROR(ffmpeg_->Finish(*file_));
  return file_ != nullptr ? file_->Commit() : absl::OkStatus();
}

}  // namespace orrery::render
