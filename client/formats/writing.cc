#include "client/formats/writing.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace orrery::formats {

void Writing::Note(const std::string& text) const {
  notes.push_back(absl::StrCat(file.name(), ": ", text));
}

absl::Status Writing::Refuse(const std::string& problem) const {
  return absl::InvalidArgumentError(absl::StrCat("cannot write ", file.name(), ": ", problem));
}

Grouping::Grouping(const Writing& writing, int groups, int (*group_of)(int32_t type))
    : bounds_(groups + 1) {
  const std::vector<int32_t>& types = writing.bodies.type;
  if (types.empty()) bounds_[group_of(1) + 1] = writing.bodies.size();
  bool sorted = true;
  int previous = 0;
  for (const int32_t type : types) {
    const int group = group_of(type);
    sorted = sorted && group >= previous;
    previous = group;
    ++bounds_[group + 1];
  }
  std::partial_sum(bounds_.begin(), bounds_.end(), bounds_.begin());
  if (sorted) return;
  order_.resize(types.size());
  std::vector<int64_t> next = bounds_;
  for (int64_t body = 0; body < std::ssize(types); ++body) {
    order_[next[group_of(types[body])]++] = body;
  }
  writing.Note("the bodies are reordered by type");
}

bool HasUnnamedGravity(const Snapshot& bodies) {
  const double constant = bodies.gravitational_constant;
  return bodies.units.empty() && constant != 0 && constant != 1 && !bodies.mass.empty();
}

bool HasSoftenings(const Writing& writing) {
  const Snapshot& bodies = writing.bodies;
  if (!bodies.softening.empty()) return true;
  // The job's are for a file that can be run. A frame may lack the types that they go by.
  if (bodies.mass.empty() || bodies.position.empty() || bodies.velocity.empty()) return false;
  return writing.options.type_softenings.empty() ? writing.options.softening != 0
                                                 : !bodies.type.empty();
}

bool HasOwnKernel(const Writing& writing) {
  return writing.bodies.softening_kernel != SofteningKernel::kPlummer && HasSoftenings(writing);
}

std::span<const double> SofteningsToWrite(const Writing& writing, std::vector<double>& storage) {
  const Snapshot& bodies = writing.bodies;
  const std::map<int32_t, double>& by_type = writing.options.type_softenings;
  if (!bodies.softening.empty() || !HasSoftenings(writing)) return bodies.softening;
  storage.assign(bodies.size(), writing.options.softening);
  for (size_t body = 0; body < bodies.type.size(); ++body) {
    const auto found = by_type.find(bodies.type[body]);
    if (found != by_type.end()) storage[body] = found->second;
  }
  return storage;
}

absl::Status CheckNarrowing(const Writing& writing,
                            const std::vector<std::span<const double>>& arrays) {
  using Limits = std::numeric_limits<float>;
  bool rounded = false;
  for (const std::span<const double> values : arrays) {
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    // Beside larger values, one that is too small does no harm.
    if (largest > Limits::max() || (largest > 0 && largest < Limits::min())) {
      return writing.Refuse(absl::StrCat(
          "its numbers would be float32, which reaches from 1.2e-38 to 3.4e38 and cannot hold ",
          largest, "; use other units, or float64 in .hdf5 or .npz"));
    }
    rounded =
        rounded || std::ranges::any_of(values, [](double x) { return x != static_cast<float>(x); });
  }
  if (rounded && !writing.options.float32) writing.Note("the numbers are rounded to float32");
  return absl::OkStatus();
}

}  // namespace orrery::formats
