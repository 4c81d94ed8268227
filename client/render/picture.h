// The styles of picture.
#ifndef ORRERY_CLIENT_RENDER_PICTURE_H_
#define ORRERY_CLIENT_RENDER_PICTURE_H_

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/statusor.h"
#include "client/render/render.h"

namespace orrery::render {

// What a style is to draw. Its frames have only the bodies to be shown, and at least one.
struct Commission {
  const Run& run;
  const Options& options;
  std::span<const int64_t> frames;  // Rising, and ending with the run's last.
  const Scene& last;
  // Takes the picture of each of `frames`, in order.
  std::function<absl::Status(int64_t frame, const Image&)> deliver;
};

absl::StatusOr<Report> DrawDensity(const Commission& commission);
absl::StatusOr<Report> DrawOrbits(const Commission& commission);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_PICTURE_H_
