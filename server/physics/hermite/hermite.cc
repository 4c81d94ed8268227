#include "server/physics/hermite/hermite.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/physics/hermite/setup.h"

namespace orrery::physics {
namespace hermite {
namespace {

constexpr uint64_t kVersion = 0x4865'726d'0000'0001;
constexpr int kMostRounds = 64;
using Fault = std::array<int32_t, 2>;  // The body, and padding.
constexpr Fault kNoFault = {std::numeric_limits<int32_t>::max(), 0};

class Integrator : public AdaptiveIntegrator {
 public:
  Integrator(State& state, const HermiteOptions& options, const HermiteTuning& tuning)
      : state_(state),
        device_(state.device),
        tuning_(tuning),
        start_(options.span.start),
        longest_(LongestStep(state, options)),
        ids_(options.ids),
        setup_(MakeSetup(state, options, tuning)) {}

  absl::Status Load(const HermiteOptions& options) {
    const int real_bytes = options.precision == Precision::kDouble ? 8 : 4;
    RETURN_IF_ERROR(Compile(real_bytes));
    RETURN_IF_ERROR(Allocate(real_bytes));
    const std::vector<int32_t> origins = Origins(setup_, options.masses);
    RETURN_IF_ERROR(device_.transfer().Upload(
        {origins.data(), &clock_, &kNoFault},
        {{tags_.buffer, opencl::Bytes(origins).size()}, stored_clock_, fault_}));
    return Launch(load_, GroupsFor(setup_.slots), *state_.position, *state_.velocity, *state_.mass);
  }

  absl::StatusOr<Sighting> Observe(double /*previous*/, double time) override {
    if (time > start_) {
      const double rest = std::fmod(time - start_, longest_);
      const double ticks = std::ldexp(rest / longest_, kDeepest);
      RETURN_IF_ERROR(Advance(std::llround((time - start_ - rest) / longest_), ticks));
      RETURN_IF_ERROR(Show(ticks));
    }
    RETURN_IF_ERROR(Launch(gather_, GroupsFor(setup_.sources), *state_.position));
    RETURN_IF_ERROR(InPortions(setup_.slots, [&](int begin, int end) {
      return Launch(measure_, GroupsFor(end - begin), begin, end, *state_.position, *state_.field);
    }));
    return Sighting{.steps = position().steps};
  }

  // A block that is partly swept has changed nothing yet, and starts again.
  absl::StatusOr<std::string> Save() override {
    Clock clock = clock_;
    clock.block = {};
    return SaveRegions(device_, kVersion, {rows_, tags_, pairs_, fault_},
                       std::as_bytes(std::span(&clock, 1)));
  }

  absl::Status Restore(const std::string& saved) override {
    ASSIGN_OR_RETURN(const std::string header,
                     RestoreRegions(device_, kVersion, {rows_, tags_, pairs_, fault_}, saved));
    if (header.size() != sizeof clock_) {
      return absl::DataLossError("the checkpoint does not fit this job");
    }
    std::memcpy(&clock_, header.data(), sizeof clock_);
    return device_.transfer().Upload({&clock_}, {stored_clock_});
  }

  Position position() const override {
    const double steps =
        static_cast<double>(clock_.epoch) + std::ldexp(static_cast<double>(clock_.now), -kDeepest);
    return {start_ + steps * longest_, std::max<int64_t>(0, clock_.steps)};
  }

  double time_step() const override { return longest_; }

 private:
  absl::Status Compile(int real_bytes) {
    const opencl::ProgramKey key = {"hermite/steps.cl",
                                    {{"REAL_BITS", 8 * real_bytes},
                                     {"WIDTH", std::max(1, tuning_.width * 4 / real_bytes)},
                                     {"GROUP", tuning_.group},
                                     {"ROW_COUNT", kRows},
                                     {"TAG_COUNT", kTags},
                                     {"PAIR_BYTES", kPairBytes},
                                     {"SUM_BYTES", kSumBytes}},
                                    128};
    for (const auto& [kernel, name] : {std::pair(&load_, "load"),
                                       {&drive_, "drive"},
                                       {&predict_, "predict"},
                                       {&sweep_, "sweep"},
                                       {&correct_, "correct"},
                                       {&show_, "show"},
                                       {&gather_, "gather"},
                                       {&measure_, "measure"}}) {
      ASSIGN_OR_RETURN(*kernel, device_.programs().AcquireKernel(key, name));
    }
    return absl::OkStatus();
  }

  absl::Status Allocate(int real_bytes) {
    const size_t slots = setup_.slots;
    const size_t sources = std::max(1, setup_.sources);
    const size_t split_sums =
        tuning_.tasks * static_cast<size_t>(tuning_.group > 1 ? kWidestTile : 1);
    const size_t sums = std::max(slots, std::min(split_sums, kMostParts * slots));
    for (const auto& [region, bytes] : {std::pair(&rows_, slots * kRows * sizeof(double)),
                                        {&tags_, slots * kTags * sizeof(int32_t)},
                                        {&pairs_, sources * kPairBytes},
                                        {&fault_, sizeof(Fault)},
                                        {&stored_clock_, sizeof(Clock)},
                                        {&sources_, sources * kSourceValues * real_bytes},
                                        {&members_, sources * kPhaseBytes},
                                        {&sums_, sums * kSumBytes}}) {
      ASSIGN_OR_RETURN(region->buffer, device_.pool().AcquireZeros(static_cast<int64_t>(bytes)));
      region->bytes = bytes;
    }
    return absl::OkStatus();
  }

  int GroupsFor(int items) const {
    return std::clamp((items + tuning_.group - 1) / tuning_.group, 1, tuning_.groups);
  }

  template <typename... Arguments>
  absl::Status Launch(opencl::Kernel& kernel, int groups, const Arguments&... arguments) {
    return device_.queues().Launch(kernel, {groups, tuning_.group}, setup_, *rows_.buffer,
                                   *tags_.buffer, *pairs_.buffer, *fault_.buffer, *state_.externals,
                                   *sources_.buffer, *members_.buffer, *sums_.buffer, arguments...);
  }

  absl::Status Sweep(const Block& given) {
    RETURN_IF_ERROR(Launch(predict_, GroupsFor(setup_.sources), *stored_clock_.buffer, given));
    return Launch(sweep_, tuning_.groups, *stored_clock_.buffer, given);
  }

  // Takes every step that ends by then. The clock is read once a batch.
  absl::Status Advance(int64_t epoch, double ticks) {
    const cl::Buffer& clock = *stored_clock_.buffer;
    do {
      const Allowance allowed = {epoch, ticks, state_.throttle.budget(), tuning_.effort,
                                 tuning_.block_effort};
      for (int round = 0; round <= rounds_; ++round) {
        if (round > 0) {
          RETURN_IF_ERROR(Sweep({}));
          RETURN_IF_ERROR(Launch(correct_, GroupsFor(setup_.count), clock));
        }
        RETURN_IF_ERROR(
            Launch(drive_, 1, clock, allowed, cl_int{round == 0}, cl_int{round < rounds_}));
      }
      Fault fault;
      RETURN_IF_ERROR(device_.transfer().Download({stored_clock_, fault_}, {&clock_, &fault}));
      if (fault != kNoFault) return Stalled(fault[0]);

      const bool spent = clock_.work >= allowed.work || clock_.effort >= allowed.effort;
      rounds_ =
          std::min(kMostRounds, clock_.arrived || spent ? clock_.rounds * 9 / 8 + 1 : 2 * rounds_);
      RETURN_IF_ERROR(state_.throttle.Launched(clock_.work));
      // A batch of small blocks has few interactions for its time.
      if (!clock_.arrived && clock_.work < allowed.work / 2) {
        RETURN_IF_ERROR(state_.throttle.EndBatch());
      }
    } while (!clock_.arrived);
    return absl::OkStatus();
  }

  absl::Status Show(double ticks) {
    Block all = {.time = ticks, .count = setup_.count};
    RETURN_IF_ERROR(InPortions(setup_.count, [&](int begin, int end) {
      all.begin = begin;
      all.end = end;
      return Sweep(all);
    }));
    return Launch(show_, GroupsFor(setup_.count), all, *state_.position, *state_.velocity);
  }

  // Cuts work on `count` targets into launches.
  template <typename Work>
  absl::Status InPortions(int count, const Work& work) {
    for (int begin = 0; begin < count;) {
      const int portion = static_cast<int>(std::clamp<double>(
          state_.throttle.budget() / std::max(1, setup_.massive), 1, count - begin));
      RETURN_IF_ERROR(work(begin, begin + portion));
      begin += portion;
      RETURN_IF_ERROR(state_.throttle.Launched(static_cast<double>(portion) * setup_.massive));
    }
    return absl::OkStatus();
  }

  absl::Status Stalled(int body) const {
    return absl::OutOfRangeError(absl::StrCat(
        "the step of body ", body, " (counting from 0",
        ids_.empty() ? "" : absl::StrCat("; id ", ids_[body]), ") shrank below ",
        std::ldexp(longest_, -kDeepest), " after a time of ", position().time,
        ": it all but hit a point mass, or a value overflowed; set --softening, give a massless "
        "body a mass so that it is regularised, or shorten --dt, the longest step"));
  }

  State& state_;
  opencl::Device& device_;
  const HermiteTuning tuning_;
  const double start_;
  const double longest_;
  const std::span<const int64_t> ids_;
  const Setup setup_;
  opencl::Kernel load_, drive_, predict_, sweep_, correct_, show_, gather_, measure_;
  opencl::Region rows_, tags_, pairs_, fault_, stored_clock_;
  opencl::Region sources_, members_, sums_;
  Clock clock_;     // As it is on the device, between batches.
  int rounds_ = 1;  // To queue in the next batch.
};

}  // namespace
}  // namespace hermite

absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeHermite(State& state,
                                                                const HermiteOptions& options,
                                                                const HermiteTuning& tuning) {
  auto integrator = std::make_unique<hermite::Integrator>(state, options, tuning);
  RETURN_IF_ERROR(integrator->Load(options));
  return integrator;
}

}  // namespace orrery::physics
