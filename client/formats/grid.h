// An ensemble of copies of one system, over a grid of its orbital elements and masses.
#ifndef ORRERY_CLIENT_FORMATS_GRID_H_
#define ORRERY_CLIENT_FORMATS_GRID_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/reading.h"

namespace orrery::formats {

// A system's label counts the grid's points from 0, with the last axis varying fastest. Errors are
// INVALID_ARGUMENT.
class Grid {
 public:
  static constexpr int64_t kMostSystems = 10'000'000;

  // Each is BODY.ELEMENT=FIRST:LAST:COUNT, the same with :log, or BODY.ELEMENT=V,V,...
  static absl::StatusOr<Grid> Parse(const std::vector<std::string>& axes);

  int64_t size() const { return size_; }
  // One for each axis, as "2.a".
  std::vector<std::string> Names() const;
  double Value(size_t axis, int64_t label) const;

  // The systems from the label `first` up to `end`. Each has the same bits in any such range.
  absl::StatusOr<Snapshot> Expand(const Reading& base, int64_t first, int64_t end) const;

 private:
  struct Axis {
    std::string name;
    int64_t body = 0;
    std::optional<Element> element;  // None for the mass.
    std::vector<double> values;
    int64_t stride = 1;
  };

  static absl::StatusOr<Axis> ParseAxis(const std::string& text);
  absl::Status CheckBase(const Snapshot& base) const;
  std::string Describe(int64_t label, int64_t body) const;

  std::vector<Axis> axes_;
  int64_t size_ = 1;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_GRID_H_
