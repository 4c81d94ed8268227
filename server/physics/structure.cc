#include "server/physics/structure.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/status_macros.h"
#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

constexpr int kShares = kMassFractions.size();
constexpr int kDigitBits = 8;
constexpr int kBins = 1 << kDigitBits;

struct Sphere {
  Vector centre = {};
  double radius = INFINITY;  // In Scales::length.
};

// The smallest sphere about one of the points that holds this share of them.
Sphere Smallest(const std::vector<Vector>& points, double share, double per_length) {
  Sphere best;
  for (const Vector& centre : points) {
    std::vector<double> distances;
    distances.reserve(points.size());
    for (const Vector& x : points) distances.push_back(Length(per_length * (x - centre)));
    const double radius = Percentile(std::move(distances), share);
    if (radius < best.radius) best = {centre, radius};
  }
  return best;
}

// A sphere around the densest part. One about the centre of mass could shrink onto the void between
// two galaxies, or that within a stream.
Sphere FirstSphere(BodiesView bodies, double total_mass, double per_length) {
  constexpr int kSamples = 256;
  constexpr double kClumpBodies = 8;
  std::vector<Vector> sample;  // Even in mass, so a heavy body is in it many times.
  double passed = 0;
  for (size_t i = 0; i < bodies.mass.size(); ++i) {
    passed += bodies.mass[i] / total_mass * kSamples;
    while (std::ssize(sample) + 0.5 < passed) sample.push_back(bodies.motion.position[i]);
  }
  Sphere sphere = Smallest(sample, 0.25, per_length);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  if (std::ssize(sample) > kSamples / 2) {
    // A small clump counts only if it is far denser than chance would make it.
    const Sphere clump = Smallest(sample, kClumpBodies / std::ssize(sample), per_length);
    if (clump.radius < sphere.radius / 8) sphere = clump;
  }
  // That covers all of a uniform system, wherever in it the sphere lies.
  return {sphere.centre, 3 * sphere.radius};
}

class StructureMeter {
 public:
  StructureMeter(State& state, const Throttle::Pause& pause)
      : state_(state),
        device_(state.device),
        pause_(pause),
        grid_{std::clamp(state.count / 2048, 1, 512), GroupSize(device_.info())} {}

  absl::StatusOr<Structure> Measure(BodiesView bodies, double total_mass) {
    ASSIGN_OR_RETURN(
        results_, device_.pool().Acquire(std::max(grid_.groups * sizeof(Content), sizeof(Bins))));
    RETURN_IF_ERROR(Shrink(FirstSphere(bodies, total_mass, 1 / state_.scales.length), total_mass));
    Structure structure = {.centre = centre_};
    ASSIGN_OR_RETURN(structure.radii, SelectRadii());
    ASSIGN_OR_RETURN(opencl::Kernel kernel, Kernel("sum_bound"));
    ASSIGN_OR_RETURN(const Content bound,
                     Sum(kernel, *state_.velocity, *state_.mass, *state_.field, state_.count,
                         cl_double4{{velocity_[0], velocity_[1], velocity_[2], 0}}));
    structure.bound_mass = bound.mass;
    return structure;
  }

 private:
  // As sum_sphere writes it.
  struct Content {
    Vector moment;
    double mass;
    Vector momentum;
    double bodies;
  };
  using Bins = std::array<std::array<uint64_t, kBins>, kShares>;

  // The shrinking sphere of Power et al. 2003, MNRAS 338, 14.
  absl::Status Shrink(const Sphere& first, double total_mass) {
    constexpr double kFactor = 0.85;
    constexpr int kMostPasses = 100;
    constexpr double kFewestBodies = 100;
    ASSIGN_OR_RETURN(opencl::Kernel kernel, Kernel("sum_sphere"));
    centre_ = first.centre;
    double radius = first.radius;
    for (int pass = 0; pass < kMostPasses; ++pass, radius *= kFactor) {
      ASSIGN_OR_RETURN(const Content in, Sum(kernel, *state_.position, *state_.mass, state_.count,
                                             Centre(), *state_.velocity, radius * radius));
      const bool enough = in.bodies >= kFewestBodies && in.mass >= kMassFractions[0] * total_mass;
      if (enough || (pass == 0 && std::isnormal(in.mass))) {
        centre_ = centre_ + state_.scales.length * ((1 / in.mass) * in.moment);
        velocity_ = (1 / in.mass) * in.momentum;
      }
      if (!enough || radius == 0) break;
    }
    return absl::OkStatus();
  }

  // Finds the bits of each squared radius, a digit a pass.
  absl::StatusOr<std::array<double, kShares>> SelectRadii() {
    ASSIGN_OR_RETURN(opencl::Kernel kernel, Kernel("weigh_shells"));
    std::array<uint64_t, kShares> prefixes = {};
    std::array<uint64_t, kShares> missing = {};  // The mass to find among a prefix's bodies.
    const auto bins = std::make_unique<Bins>();
    for (int shift = 64 - kDigitBits; shift >= 0; shift -= kDigitBits) {
      RETURN_IF_ERROR(pause_());
      RETURN_IF_ERROR(device_.queues().Clear(*results_, 0, sizeof(Bins)));
      RETURN_IF_ERROR(device_.queues().Launch(kernel, grid_, *state_.position, *state_.mass,
                                              state_.count, Centre(), 1 / state_.scales.mass,
                                              prefixes, shift, *results_));
      RETURN_IF_ERROR(device_.transfer().Download(results_, opencl::WritableBytes(*bins)));
      const std::array<uint64_t, kShares> asked = prefixes;
      for (int k = 0; k < kShares; ++k) {
        const auto& row = (*bins)[std::ranges::find(asked, asked[k]) - asked.begin()];
        if (shift == 64 - kDigitBits) {
          // A little less, so that rounding does not make half of ten equal bodies six.
          const auto all = static_cast<double>(std::reduce(row.begin(), row.end()));
          missing[k] = static_cast<uint64_t>(kMassFractions[k] * (1 - 1e-12) * all);
        }
        int digit = 0;
        for (; digit < kBins - 1 && row[digit] < missing[k]; ++digit) missing[k] -= row[digit];
        prefixes[k] = prefixes[k] * kBins + digit;
      }
    }
    std::array<double, kShares> radii = {};
    std::ranges::transform(prefixes, radii.begin(), [&](uint64_t bits) {
      return std::sqrt(std::bit_cast<double>(bits)) * state_.scales.length;
    });
    return radii;
  }

  template <typename... Arguments>
  absl::StatusOr<Content> Sum(opencl::Kernel& kernel, const Arguments&... arguments) {
    RETURN_IF_ERROR(pause_());
    RETURN_IF_ERROR(device_.queues().Launch(kernel, grid_, arguments..., *results_));
    std::vector<Content> slabs(grid_.groups);
    RETURN_IF_ERROR(device_.transfer().Download(results_, opencl::WritableBytes(slabs)));
    Content all = {};
    for (const Content& slab : slabs) {
      all = {all.moment + slab.moment, all.mass + slab.mass, all.momentum + slab.momentum,
             all.bodies + slab.bodies};
    }
    return all;
  }

  absl::StatusOr<opencl::Kernel> Kernel(const char* name) {
    opencl::ProgramKey key = Float64Program("structure.cl", device_.info());
    key.defines.insert({{"SHARES", kShares}, {"BINS", kBins}});
    return device_.programs().AcquireKernel(key, name);
  }

  cl_double4 Centre() const {
    return {{centre_[0], centre_[1], centre_[2], 1 / state_.scales.length}};
  }

  State& state_;
  opencl::Device& device_;
  const Throttle::Pause& pause_;
  const opencl::Grid grid_;
  opencl::Buffer results_;
  Vector centre_ = {};
  Vector velocity_ = {};  // The centre's.
};

}  // namespace

absl::StatusOr<Structure> MeasureStructure(State& state, BodiesView bodies,
                                           const Throttle::Pause& pause) {
  const double total_mass = std::accumulate(bodies.mass.begin(), bodies.mass.end(), 0.0);
  if (!std::isnormal(2 * total_mass)) return Structure();
  return StructureMeter(state, pause).Measure(bodies, total_mass);
}

}  // namespace orrery::physics
