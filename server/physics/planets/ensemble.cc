#include "base/status_macros.h"
#include "server/physics/planets/roster.h"
#include "server/physics/planets/setup.h"

namespace orrery::physics {
namespace {

// Entry and Tally of kernels/planets/ensemble.cl, member for member.
struct SystemEntry {
  int32_t first_body;
  int32_t first_member;
  double step;
};
struct Tally {
  int64_t taken;
  int64_t finished;
  int64_t steps;
  int64_t busy;
  int64_t interactions;
  int64_t partial;
};

class Ensemble : public AdaptiveIntegrator {
 public:
  Ensemble(State& state, const PlanetOptions& options)
      : state_(state), device_(state.device), options_(options), rules_(RulesOf(state, options)) {}

  absl::Status Prepare(BodiesView bodies) {
    std::vector<SystemEntry> entries;
    std::vector<int32_t> members;
    int least = kMostMassiveBodies;
    int most = 0;
    for (int first = 0, end = 0; first < state_.count; first = end) {
      if (entries.size() % 65536 == 0) RETURN_IF_ERROR(state_.throttle.Idle());
      const auto first_member = static_cast<int32_t>(members.size());
      for (; end < state_.count && options_.system[end] == options_.system[first]; ++end) {
        if (options_.absorbed.empty() || !options_.absorbed[end]) members.push_back(end);
      }
      const std::span<int32_t> own = std::span(members).subspan(first_member);
      OrderMembers(bodies, rules_.gravity, options_.mapping, own);
      entries.push_back({first, first_member, StepOf(bodies, own)});
      least = std::min<int>(least, own.size());
      most = std::max<int>(most, own.size());
    }
    systems_ = static_cast<int>(entries.size());
    entries.push_back({state_.count, static_cast<int32_t>(members.size())});
    ASSIGN_OR_RETURN(extras_, Extras::Create(state_, options_, std::move(members)));

    const opencl::DeviceInfo& info = device_.info();
    opencl::ProgramKey key = PlanetProgram("ensemble.cl", state_, options_);
    slot_bytes_ = ShapeSlots(least, most, options_, key);
    key.defines["IN_REGISTERS"] =
        key.defines["BODIES"] > 0 && options_.in_registers.value_or(!info.is_cpu);
    ASSIGN_OR_RETURN(advance_, device_.programs().AcquireKernel(key, "advance_ensemble"));
    slot_count_ = std::clamp<int64_t>(options_.slot_bytes / slot_bytes_, 1, systems_);
    window_ = std::min(
        slot_count_, info.compute_units * options_.systems_a_unit.value_or(info.is_cpu ? 8 : 1024));

    opencl::BufferPool& pool = device_.pool();
    ASSIGN_OR_RETURN(entries_, pool.Acquire(opencl::Bytes(entries).size()));
    ASSIGN_OR_RETURN(outcomes_, pool.AcquireZeros(systems_ * sizeof(Outcome)));
    ASSIGN_OR_RETURN(tally_buffer_, pool.Acquire(sizeof(Tally)));
    RETURN_IF_ERROR(device_.transfer().Upload(opencl::Bytes(entries), entries_));
    return AllocateSlots(window_);
  }

  absl::StatusOr<Sighting> Observe(double /*previous*/, double time) override {
    Sighting sighting;
    if (time != rules_.start) {
      RETURN_IF_ERROR(Finish());
      sighting.steps = tally_.steps;
      sighting.outcomes.resize(systems_);
      RETURN_IF_ERROR(
          device_.transfer().Download(outcomes_, opencl::WritableBytes(sighting.outcomes)));
    }
    RETURN_IF_ERROR(device_.queues().Clear(*state_.field, 0, state_.count * sizeof(Field)));
    RETURN_IF_ERROR(extras_.Read(state_, sighting));
    return sighting;
  }

  absl::StatusOr<std::string> Save() override {
    return SaveRegions(device_, kPlanetStateVersion, Regions(),
                       opencl::Bytes(std::span(&tally_, 1)));
  }

  // Another device may have had more systems under way than this one would start.
  absl::Status Restore(const std::string& saved) override {
    int64_t slots_size =
        std::ssize(saved) - sizeof(kPlanetStateVersion) - sizeof(Tally) + slots_held_ * slot_bytes_;
    for (const opencl::Region& region : Regions()) slots_size -= static_cast<int64_t>(region.bytes);
    if (slots_size <= 0 || slots_size % slot_bytes_ != 0 ||
        slots_size / slot_bytes_ > slot_count_) {
      return absl::DataLossError("the checkpoint does not fit this ensemble");
    }
    const int saved_slots = static_cast<int>(slots_size / slot_bytes_);
    RETURN_IF_ERROR(AllocateSlots(std::max(window_, saved_slots)));
    std::vector<opencl::Region> regions = Regions();
    regions.back().bytes = slots_size;
    ASSIGN_OR_RETURN(const std::string tally,
                     RestoreRegions(device_, kPlanetStateVersion, std::move(regions), saved));
    tally.copy(reinterpret_cast<char*>(&tally_), sizeof tally_);
    return absl::OkStatus();
  }

  // The time is the share of all systems' time that is done.
  Position position() const override {
    const double done = static_cast<double>(tally_.finished) + std::ldexp(tally_.partial, -20);
    return {rules_.start + (rules_.end - rules_.start) * done / systems_, tally_.steps};
  }

  double time_step() const override { return options_.step; }

 private:
  // 0 leaves a system to radau.
  double StepOf(BodiesView bodies, std::span<const int32_t> members) const {
    if (!options_.mapping || members.empty() || bodies.mass[members[0]] == 0) return 0;
    if (options_.step > 0) return options_.step;
    return std::min(rules_.end - rules_.start, ChooseMapStep(bodies, rules_.gravity, members));
  }

  absl::Status AllocateSlots(int count) {
    slots_held_ = count;
    slots_ = {};
    ASSIGN_OR_RETURN(slots_, device_.pool().AcquireZeros(count * slot_bytes_));
    return absl::OkStatus();
  }

  std::vector<opencl::Region> Regions() const {
    std::vector<opencl::Region> regions = extras_.ChangingRegions(state_);
    regions.push_back(state_.Vectors(state_.position));
    regions.push_back(state_.Vectors(state_.velocity));
    regions.push_back({outcomes_, systems_ * sizeof(Outcome)});
    regions.push_back({slots_, static_cast<size_t>(slots_held_ * slot_bytes_)});
    return regions;
  }

  // One window of slots works until no system waits. Any others hold what a checkpoint left there.
  absl::Status Finish() {
    const int group = device_.info().is_cpu ? 1 : 64;
    for (int first = 0; tally_.finished < systems_;) {
      if (first >= slots_held_) {
        return absl::InternalError("the device returned garbage: systems of an ensemble are lost");
      }
      const int end = std::min(slots_held_, first + window_);
      tally_.busy = tally_.interactions = tally_.partial = 0;
      RETURN_IF_ERROR(device_.transfer().Upload({&tally_}, {{tally_buffer_, sizeof tally_}}));
      pace_.Start();
      RETURN_IF_ERROR(device_.queues().Launch(
          advance_, {(end - first + group - 1) / group, group}, rules_, *state_.externals, *slots_,
          first, end, *state_.position, *state_.velocity, *state_.mass, *extras_.radius,
          *extras_.absorbed, *extras_.members, *entries_, systems_, *outcomes_, *tally_buffer_,
          pace_.work()));
      RETURN_IF_ERROR(device_.transfer().Download({{tally_buffer_, sizeof tally_}}, {&tally_}));
      pace_.Note(pace_.work());
      if (tally_.busy == 0 && tally_.taken >= systems_) {
        first = end;
        pace_ = Pace(kFirstSteps);
      }
      RETURN_IF_ERROR(state_.throttle.Launched(static_cast<double>(tally_.interactions)));
      RETURN_IF_ERROR(state_.throttle.EndBatch());
    }
    return absl::OkStatus();
  }

  static constexpr double kFirstSteps = 32;

  State& state_;
  opencl::Device& device_;
  const PlanetOptions options_;
  const KernelRules rules_;
  int systems_ = 0;
  int64_t slot_bytes_ = 0;
  int slot_count_ = 0;  // The most that any device may use.
  int window_ = 0;      // Those that this one works on at once.
  int slots_held_ = 0;
  Extras extras_ = {};
  opencl::Buffer entries_;
  opencl::Buffer outcomes_;
  opencl::Buffer slots_;
  opencl::Buffer tally_buffer_;
  Tally tally_ = {};
  Pace pace_{kFirstSteps};  // In the map's steps, for each slot.
  opencl::Kernel advance_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeEnsemble(State& state, BodiesView bodies,
                                                                 const PlanetOptions& options) {
  auto ensemble = std::make_unique<Ensemble>(state, options);
  RETURN_IF_ERROR(ensemble->Prepare(bodies));
  return ensemble;
}

}  // namespace orrery::physics
