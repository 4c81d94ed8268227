// Draws a run of frames, wherever they come from.
#ifndef ORRERY_CLIENT_RENDER_RENDER_H_
#define ORRERY_CLIENT_RENDER_RENDER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/snapshot.h"
#include "client/render/options.h"
#include "client/render/output.h"

namespace orrery::render {

// With masses, positions and velocities.
using Scene = formats::Snapshot;

// The frames from `first` to `last`.
struct Run {
  using Take = std::function<absl::Status(Scene)>;

  int64_t first = 0;
  int64_t last = 0;
  // Passes on the frames from `from` to `to`, in order.
  std::function<absl::Status(int64_t from, int64_t to, const Take& take)> read;
  // False in an external potential, where the origin matters.
  bool isolated = true;
};

struct Report {
  Style style = Style::kDensity;
  int64_t pictures = 0;
  // As options that would draw the same again. There is a range for each colour bar.
  double extent = 0;
  Vector centre = {};
  std::vector<Range> ranges;
  std::vector<std::string> notes;
};

// Told the pictures done and their number. An error ends the drawing.
using Progress = std::function<absl::Status(int64_t done, int64_t count)>;

// An output that does not move gets the last frame, with any orbits that led to it. All pictures of
// one call share their view and their colours.
absl::StatusOr<Report> Render(const Run& run, const Options& options, Output& output,
                              const Progress& progress);

}  // namespace orrery::render

#endif  // ORRERY_CLIENT_RENDER_RENDER_H_
