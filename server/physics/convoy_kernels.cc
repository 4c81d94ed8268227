#include "server/physics/convoy_kernels.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr int kBerthHeadBytes = 256;
constexpr int kBerthBodyBytes = 192;
constexpr int kBerthTile = 128;
constexpr int kGeneralTeams = 4;
constexpr int kSpreadTargets = 16;

// Bodies in each berth.
int RoomFor(int bodies) { return (bodies + kBerthTile - 1) / kBerthTile * kBerthTile; }

// More targets a team share more reads, but few bodies then leave the device half empty.
int GeneralTargets(int64_t bodies, int compute_units) {
  return bodies < 24 * compute_units ? 2 : bodies < 96 * compute_units ? 4 : 8;
}

}  // namespace

int64_t RoundShape::berth_bytes() const {
  return kBerthHeadBytes + int64_t{kBerthBodyBytes} * RoomFor(most_bodies);
}

bool RoundShape::CanBePacked(const opencl::DeviceInfo& info) const {
  // 2,048 bodies take a work-group of 512 and 40 KiB of local memory, and a limit on registers.
  const bool roomy = info.nvidia_ptx && info.max_group_size >= 512 && info.local_bytes >= 48 << 10;
  return precision == Precision::kMixed && most_bodies <= (roomy ? 2048 : 1024);
}

absl::StatusOr<ConvoyKernels> ConvoyKernels::Create(opencl::Device& device, cl::CommandQueue& queue,
                                                    const cl::Buffer& berths, RoundShape shape,
                                                    Kind kind, bool with_potential) {
  ConvoyKernels kernels(queue, berths, kind);
  const int room = kernels.room_ = RoomFor(shape.most_bodies);
  opencl::ProgramKey key = {
      .defines = {{"REAL_BITS", shape.precision == Precision::kMixed ? 32 : 64},
                  {"WIDTH", 1},
                  {"POTENTIAL", with_potential},
                  {"HEAD_BYTES", kBerthHeadBytes},
                  {"BODY_BYTES", kBerthBodyBytes}},
      .register_limit = 128};
  std::string name;
  if (kind == Kind::kPacked) {
    name = "packed";
    kernels.grid_ = {1, room / kBerthTile * 32, shape.systems};
  } else if (kind == Kind::kSpread) {
    name = "spread";
    key.defines["TARGETS"] = kSpreadTargets;
    kernels.grid_ = {room / kSpreadTargets, room / kBerthTile * kSpreadTargets, shape.systems};
  } else {
    const int targets =
        GeneralTargets(int64_t{shape.systems} * shape.most_bodies, device.info().compute_units);
    name = "general";
    key.defines.insert({{"TEAMS", kGeneralTeams}, {"TARGETS", targets}});
    kernels.grid_ = {room / (kGeneralTeams * targets), kGeneralTeams * 32, shape.systems};
  }
  key.file = absl::StrCat("convoy/", name, ".cl");
  opencl::ProgramCache& programs = device.programs();
  ASSIGN_OR_RETURN(kernels.embark_, programs.AcquireKernel(key, "embark"));
  ASSIGN_OR_RETURN(kernels.step_, programs.AcquireKernel(key, absl::StrCat("step_", name).c_str()));
  ASSIGN_OR_RETURN(kernels.disembark_, programs.AcquireKernel(key, "disembark"));
  return kernels;
}

absl::Status ConvoyKernels::Embark(int row, const State& state, const Voyage& voyage) {
  return opencl::Queues::LaunchOn(queue_, embark_, {room_ / kBerthTile, kBerthTile}, berths_, room_,
                                  row, voyage, *state.position, *state.velocity, *state.mass,
                                  *state.field, *state.fault);
}

absl::Status ConvoyKernels::Step(int begin, int end) {
  const auto launch = [&](const auto&... rest) {
    return opencl::Queues::LaunchOn(queue_, step_, grid_, berths_, room_, rest...);
  };
  const cl::LocalSpaceArg bodies = cl::Local(room_ * sizeof(cl_float4));
  if (kind_ == Kind::kPacked) {
    return launch(begin, end, bodies, cl::Local(grid_.group_size * sizeof(cl_float4)));
  }
  const cl::LocalSpaceArg parts = cl::Local(grid_.group_size * sizeof(cl_double4));
  for (int each = begin; each < end; ++each) {
    RETURN_IF_ERROR(kind_ == Kind::kSpread ? launch(each, bodies, parts) : launch(each));
  }
  return absl::OkStatus();
}

absl::Status ConvoyKernels::Disembark(int row, const State& state) {
  return opencl::Queues::LaunchOn(queue_, disembark_, opencl::Grid::Over(state.count), berths_,
                                  room_, row, *state.position, *state.velocity, *state.field,
                                  *state.fault);
}

}  // namespace orrery::physics
