// Images as PNG, still and animated.
#ifndef ORRERY_CLIENT_RENDER_PNG_H_
#define ORRERY_CLIENT_RENDER_PNG_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "client/render/image.h"

namespace orrery::render {

absl::StatusOr<std::string> EncodePng(const Image& image);

// Makes an APNG piece by piece, as the third edition of the PNG specification has it. It loops.
class ApngEncoder {
 public:
  ApngEncoder(int64_t frames, int frames_a_second)
      : frames_(frames), frames_a_second_(frames_a_second) {}

  // The file's next bytes. Call it `frames` times, with images of one size.
  absl::StatusOr<std::string> Add(const Image& image);

 private:
  int64_t frames_;
  int frames_a_second_;
  int64_t added_ = 0;
  uint32_t sequence_ = 0;
};

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_PNG_H_
