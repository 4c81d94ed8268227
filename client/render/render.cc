#include "client/render/render.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/series.h"
#include "client/render/picture.h"

namespace orrery::render {
namespace {

constexpr int64_t kMostBodiesAsOrbits = 64;

absl::Status KeepTypes(const std::vector<int32_t>& types, Scene& bodies) {
  if (types.empty()) return absl::OkStatus();
  std::vector<int64_t> kept;
  for (int64_t body = 0; body < std::ssize(bodies.type); ++body) {
    if (std::ranges::count(types, bodies.type[body]) > 0) kept.push_back(body);
  }
  if (kept.empty()) {
    const std::set<int32_t> present(bodies.type.begin(), bodies.type.end());
    return absl::InvalidArgumentError(absl::StrCat(
        "--types: no body has type ", absl::StrJoin(types, " or "), "; the bodies have ",
        present.empty() ? "no types" : absl::StrJoin(present, ", ").substr(0, 200)));
  }
  bodies = formats::Select(bodies, kept);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Report> Render(const Run& run, const Options& options, Output& output,
                              const Progress& progress) {
  Run chosen = run;
  chosen.read = [&](int64_t from, int64_t to, const Run::Take& take) {
    return run.read(from, to, [&](Scene scene) {
      RETURN_IF_ERROR(KeepTypes(options.types, scene));
      return take(std::move(scene));
    });
  };
  std::vector<int64_t> frames;
  for (int64_t frame = run.first; output.moves() && frame < run.last; frame += options.every) {
    frames.push_back(frame);
  }
  frames.push_back(run.last);
  RETURN_IF_ERROR(output.Begin(std::ssize(frames), options.width, options.height));

  Scene last;
  RETURN_IF_ERROR(chosen.read(run.last, run.last, [&](Scene scene) {
    last = std::move(scene);
    return absl::OkStatus();
  }));
  if (last.size() == 0) return absl::DataLossError("the frame has no bodies");
  int64_t done = 0;
  const Commission commission = {chosen, options, frames, last,
                                 [&](int64_t frame, const Image& image) {
                                   RETURN_IF_ERROR(output.Add(frame, image));
                                   return progress(++done, std::ssize(frames));
                                 }};
  const Style style =
      options.style.value_or(last.size() <= kMostBodiesAsOrbits ? Style::kOrbits : Style::kDensity);
  ASSIGN_OR_RETURN(Report report,
                   style == Style::kOrbits ? DrawOrbits(commission) : DrawDensity(commission));
  if (done != std::ssize(frames)) return absl::DataLossError("some frames did not come");
  RETURN_IF_ERROR(output.Finish());
  const auto stale = [&](int64_t frame) {
    return frame > run.first && !std::ranges::binary_search(frames, frame);
  };
  if (const auto leftovers = formats::DescribeLeftovers(output.path(), stale)) {
    report.notes.push_back(*leftovers);
  }
  report.style = style;
  report.pictures = done;
  return report;
}

}  // namespace orrery::render
