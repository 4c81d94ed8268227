#include "server/physics/planets/setup.h"

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

// Copies are in whole words.
size_t EvenCount(size_t count) { return std::max<size_t>(2, count + count % 2); }

absl::StatusOr<opencl::Buffer> UploadNew(opencl::Device& device, std::span<const std::byte> bytes) {
  ASSIGN_OR_RETURN(opencl::Buffer buffer, device.pool().Acquire(bytes.size()));
  RETURN_IF_ERROR(device.transfer().Upload(bytes, buffer));
  return buffer;
}

}  // namespace

KernelRules RulesOf(const State& state, const PlanetOptions& options) {
  // On a circular orbit, the last term of a step is then about `step_accuracy` of the first.
  const double eta = 1.2 * std::pow(5040 * options.step_accuracy, 1.0 / 7);
  const double light = options.light_speed;
  return {.start = options.span.start,
          .end = options.span.end,
          .gravity = state.gravity.constant,
          .softening2 = state.gravity.softening * state.gravity.softening,
          .eta = static_cast<float>(eta),  // The last bits of pow differ between hosts.
          .longest_step = std::numeric_limits<double>::infinity(),
          .per_light_speed2 = light > 0 ? 1 / (light * light) : 0,
          .encounter_distance = options.encounter_distance,
          .escape_distance = options.escape_distance,
          .max_steps = options.max_steps,
          .potential_count = state.external_count};
}

opencl::ProgramKey PlanetProgram(const std::string& file, const State& state,
                                 const PlanetOptions& options) {
  const opencl::ProgramKey key = {"planets/" + file,
                                  {{"REAL_BITS", 64},
                                   {"WIDTH", 1},
                                   {"MAPPING", options.mapping},
                                   {"RELATIVITY", options.light_speed > 0},
                                   {"MERGE", options.collisions == PlanetOptions::kMerge},
                                   {"HALT", options.collisions == PlanetOptions::kHalt},
                                   {"EVENTS", options.has_events()},
                                   {"ENSEMBLE", !options.system.empty()},
                                   {"IN_REGISTERS", 0},
                                   {"TABLE", 0},
                                   {"ROW_BYTES", kTableRowBytes},
                                   {"SOURCE_BYTES", kTableSourceBytes}}};
  return WithExternals(key, state);
}

int ShapeSlots(int least, int most, const PlanetOptions& options, opencl::ProgramKey& key) {
  // Each capacity is a program to build. Only ensembles gain from a count that is fixed.
  constexpr int kMostFixed = 4;
  const bool fixed = !options.system.empty() && least == most && most > 1 && most <= kMostFixed;
  const int capacity = fixed                                  ? most
                       : most <= 8 && !options.system.empty() ? 8
                       : most <= 32                           ? 32
                                                              : kMostMassiveBodies;
  // The Course and its like; and for each member a Member, and a Path and a Trial for each copy.
  const int bytes = 384 + capacity * (64 + (options.megno ? 2 : 1) * 704);
  key.defines["CAPACITY"] = capacity;
  key.defines["BODIES"] = fixed ? most : 0;
  key.defines["MEGNO"] = options.megno;
  key.defines["SLOT_BYTES"] = bytes;
  return bytes;
}

absl::StatusOr<Extras> Extras::Create(State& state, const PlanetOptions& options,
                                      std::vector<int32_t> members) {
  Extras extras = {options.collisions != PlanetOptions::kNone, {}, state.fault, state.fault};
  members.resize(EvenCount(members.size()));
  ASSIGN_OR_RETURN(extras.members, UploadNew(state.device, opencl::Bytes(members)));
  if (!extras.collisions) return extras;
  std::vector<int32_t> absorbed(options.absorbed.begin(), options.absorbed.end());
  absorbed.resize(EvenCount(state.count));
  ASSIGN_OR_RETURN(extras.radius, UploadNew(state.device, opencl::Bytes(options.radius)));
  ASSIGN_OR_RETURN(extras.absorbed, UploadNew(state.device, opencl::Bytes(absorbed)));
  return extras;
}

std::vector<opencl::Region> Extras::ChangingRegions(const State& state) const {
  if (!collisions) return {};
  const size_t bytes = state.count * sizeof(double);
  return {
      {state.mass, bytes}, {radius, bytes}, {absorbed, EvenCount(state.count) * sizeof(int32_t)}};
}

absl::Status Extras::Read(State& state, Sighting& sighting) const {
  if (!collisions) return absl::OkStatus();
  sighting.mass.resize(state.count);
  sighting.radius.resize(state.count);
  sighting.absorbed.resize(EvenCount(state.count));
  RETURN_IF_ERROR(state.device.transfer().Download(
      ChangingRegions(state),
      {sighting.mass.data(), sighting.radius.data(), sighting.absorbed.data()}));
  sighting.absorbed.resize(state.count);
  for (int i = 0; i < state.count; ++i) {
    if (sighting.absorbed[i]) sighting.radius[i] = 0;
  }
  return absl::OkStatus();
}

}  // namespace orrery::physics
