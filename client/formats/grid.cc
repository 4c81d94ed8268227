#include "client/formats/grid.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

// Fifteen digits make a tenth of 3 the 0.3 that was meant.
double RoundToDecimal(double value) {
  char digits[32];
  const char* end =
      std::to_chars(digits, std::end(digits), value, std::chars_format::general, 15).ptr;
  std::from_chars(digits, end, value);
  return value;
}

absl::StatusOr<std::vector<double>> ParseGridValues(const std::string& text) {
  const bool range = absl::StrContains(text, ':');
  std::vector<std::string> parts = absl::StrSplit(text, range ? ':' : ',');
  const bool logarithmic = range && parts.back() == "log";
  if (logarithmic) parts.pop_back();
  std::vector<double> numbers;
  for (const std::string& part : parts) {
    if (!absl::SimpleAtod(part, &numbers.emplace_back()) || !std::isfinite(numbers.back())) {
      return absl::InvalidArgumentError(Quote(part) + " is not a finite number");
    }
  }
  if (!range) return numbers;
  if (numbers.size() != 3 || numbers[2] < 2 || numbers[2] != std::trunc(numbers[2])) {
    return absl::InvalidArgumentError(
        "write FIRST:LAST:COUNT, where COUNT is the number of values, from 2, and not a step");
  }
  if (numbers[2] > Grid::kMostSystems) {
    return absl::InvalidArgumentError(
        absl::StrCat("a grid has at most ", Grid::kMostSystems, " systems; split it"));
  }
  const long double first = numbers[0];
  const long double last = numbers[1];
  if (logarithmic && first * last <= 0) {
    return absl::InvalidArgumentError("the ends of a range with :log must have one sign");
  }
  const auto steps = static_cast<int64_t>(numbers[2]) - 1;
  std::vector<double> values = {numbers[0]};
  for (int64_t i = 1; i < steps; ++i) {
    const long double value = logarithmic ? first * std::pow(last / first, 1.0L * i / steps)
                                          : (first * (steps - i) + last * i) / steps;
    const bool zero = !logarithmic && std::abs(value) < std::abs(first) * 1e-15;
    values.push_back(zero ? 0 : RoundToDecimal(static_cast<double>(value)));
  }
  values.push_back(numbers[1]);
  return values;
}

}  // namespace

absl::StatusOr<Grid::Axis> Grid::ParseAxis(const std::string& text) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const std::pair<std::string, std::string> target =
      absl::StrSplit(sides.first, absl::MaxSplits('.', 1));
  Axis axis{.element = FindElement(target.second)};
  if (!absl::SimpleAtoi(target.first, &axis.body) || axis.body < 0 || sides.second.empty()) {
    return absl::InvalidArgumentError(
        "write BODY.ELEMENT=FIRST:LAST:COUNT, as 2.a=1.3:1.8:100; the first body is 0");
  }
  if (!axis.element && target.second != "m" && !absl::EqualsIgnoreCase(target.second, "mass")) {
    std::string names = "mass";
    for (int i = 0; i < kElements; ++i) {
      absl::StrAppend(&names, ", ", ElementName(static_cast<Element>(i)));
    }
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(target.second), " is no element; choose from ", names));
  }
  axis.name = absl::StrCat(axis.body, ".", axis.element ? ElementName(*axis.element) : "mass");
  ASSIGN_OR_RETURN(axis.values, ParseGridValues(sides.second));
  if (!axis.element && std::ranges::min(axis.values) < 0) {
    return absl::InvalidArgumentError("a mass must not be negative");
  }
  return axis;
}

absl::StatusOr<Grid> Grid::Parse(const std::vector<std::string>& axes) {
  const auto family = [](const Axis& axis) {
    return std::pair(axis.body, axis.element ? static_cast<int>(Family(*axis.element)) : -1);
  };
  Grid grid;
  for (const std::string& text : axes) {
    absl::StatusOr<Axis> axis = ParseAxis(text);
    if (!axis.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(Quote(text), ": ", axis.status().message()));
    }
    for (Axis& earlier : grid.axes_) {
      earlier.stride *= std::ssize(axis->values);
      if (family(earlier) != family(*axis)) continue;
      return absl::InvalidArgumentError(
          absl::StrCat(earlier.name, " and ", axis->name, " set the same thing; give one"));
    }
    grid.size_ *= std::ssize(axis->values);
    if (grid.size_ > kMostSystems) {
      return absl::InvalidArgumentError(absl::StrCat("a grid has at most ", kMostSystems,
                                                     " systems, not ", grid.size_, "; split it"));
    }
    grid.axes_.push_back(*std::move(axis));
  }
  return grid;
}

std::vector<std::string> Grid::Names() const {
  std::vector<std::string> names(axes_.size());
  std::ranges::transform(axes_, names.begin(), &Axis::name);
  return names;
}

double Grid::Value(size_t axis, int64_t label) const {
  const Axis& along = axes_[axis];
  return along.values[static_cast<size_t>(label / along.stride) % along.values.size()];
}

std::string Grid::Describe(int64_t label, int64_t body) const {
  std::string text = absl::StrCat("body ", body, " of system ", label, " (");
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    absl::StrAppend(&text, axis > 0 ? ", " : "", axes_[axis].name, "=", Value(axis, label));
  }
  return text + ")";
}

absl::Status Grid::CheckBase(const Snapshot& base) const {
  const int64_t count = base.size();
  if (SystemBounds(base).size() > 2) {
    return absl::InvalidArgumentError("the file has several systems; give it the rows of one");
  }
  if (count < 2 || count > kMostSystemBodies) {
    return absl::InvalidArgumentError(absl::StrCat("a system of an ensemble has 2 to ",
                                                   kMostSystemBodies, " bodies, not ", count));
  }
  for (const Axis& axis : axes_) {
    if (axis.body >= count) {
      return absl::InvalidArgumentError(absl::StrCat(axis.name, ": there is no body ", axis.body,
                                                     "; the file's are 0 to ", count - 1));
    }
    if (axis.element && axis.body == FindCentre(base, 0, count)) {
      return absl::InvalidArgumentError(
          absl::StrCat(axis.name, ": body ", axis.body,
                       " is the centre, and has no orbit; the next is ", axis.body + 1));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Snapshot> Grid::Expand(const Reading& base, int64_t first, int64_t end) const {
  RETURN_IF_ERROR(CheckBase(base.snapshot));
  Snapshot one = base.snapshot;
  one.system_names.clear();
  one.system.resize(one.size());
  std::vector<Orbit> orbits = base.orbits;
  if (orbits.empty()) {
    ASSIGN_OR_RETURN(orbits, FindOrbits(one, 0, one.size(), base.elements));
  }
  Snapshot all = Select(one, {});
  ForEachMember(
      [&](auto array, int) { (all.*array).reserve((one.*array).size() * (end - first)); });
  for (int64_t label = first; label < end; ++label) {
    for (size_t index = 0; index < axes_.size(); ++index) {
      const Axis& axis = axes_[index];
      if (axis.element) {
        orbits[axis.body].Set(*axis.element, Value(index, label));
      } else {
        one.mass[axis.body] = Value(index, label);
      }
    }
    RETURN_IF_ERROR(PlaceOnOrbits(
        orbits, base.elements, 0, [&](int64_t body) { return Describe(label, body); }, one));
    std::ranges::fill(one.system, label);
    Append(one, all);
  }
  return all;
}

}  // namespace orrery::formats
