#include "server/worker/self_test.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/physics/direct_solver.h"
#include "server/physics/stepper.h"

namespace orrery::worker {
namespace {

using physics::Vector;

absl::Status Failed(const std::string& what) {
  return absl::InternalError(absl::StrCat("the device failed its self-test: ", what));
}

// Equal ones take a shorter way.
enum class Masses { kEqual, kUnequal };

// At rest.
physics::Bodies Ball(int count, Masses masses) {
  std::mt19937_64 random;
  std::normal_distribution<double> normal;
  physics::Bodies bodies = {std::vector(count, 1.0 / count),
                            {std::vector<Vector>(count), std::vector<Vector>(count)}};
  for (Vector& x : bodies.motion.position) x = {normal(random), normal(random), normal(random)};
  for (int i = 0; masses == Masses::kUnequal && i < count; i += 2) bodies.mass[i] /= 2;
  return bodies;
}

// The error of a body's acceleration, as a share of the sum of its terms' sizes.
double ForceError(const physics::Bodies& bodies, size_t i, const Vector& computed) {
  using namespace physics;  // For its operators.
  Vector sum = {};
  double sizes = 0;
  for (size_t j = 0; j < bodies.mass.size(); ++j) {
    if (j == i) continue;
    const Vector d = bodies.motion.position[j] - bodies.motion.position[i];
    const double r = physics::Length(d);
    sum = sum + bodies.mass[j] / (r * r * r) * d;
    sizes += bodies.mass[j] / (r * r);
  }
  return physics::Length(computed - sum) / sizes;
}

absl::Status CheckForces(const std::string& what, const physics::Bodies& bodies,
                         physics::Precision precision, const std::vector<physics::Field>& field) {
  constexpr size_t kSampledBodies = 16;
  const double bound = precision == physics::Precision::kMixed ? 2e-6 : 1e-13;
  for (size_t i = 0; i < field.size(); i += field.size() / kSampledBodies + 1) {
    const double error = ForceError(bodies, i, field[i].acceleration);
    if (!(error < bound)) return Failed(absl::StrCat(what, " is off by ", error));
  }
  return absl::OkStatus();
}

physics::Throttle Unpaused(opencl::Device& device) {
  return {device.queues(), device.info().is_cpu ? 1e10 : 1e12, [] { return absl::OkStatus(); }};
}

// Masses and positions, which are all that a force needs.
absl::StatusOr<std::unique_ptr<physics::State>> Load(opencl::Device& device,
                                                     physics::Throttle& throttle,
                                                     const physics::Bodies& bodies) {
  ASSIGN_OR_RETURN(std::unique_ptr<physics::State> state,
                   physics::State::Create(device, throttle, bodies.mass,
                                          physics::MeasureScales(bodies.view(), 0), {}));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(bodies.motion.position), state->position));
  return state;
}

absl::StatusOr<double> TimeSweep(opencl::Device& device, physics::Precision precision,
                                 const physics::Bodies& bodies, const physics::Tuning& tuning,
                                 absl::Duration least_time) {
  constexpr int kTimings = 3;
  physics::Throttle throttle = Unpaused(device);
  ASSIGN_OR_RETURN(const std::unique_ptr<physics::State> state, Load(device, throttle, bodies));
  ASSIGN_OR_RETURN(const std::unique_ptr<physics::DivisibleSolver> solver,
                   physics::MakeDirectSolver(*state, precision, tuning));
  const int count = state->count;

  double quickest = std::numeric_limits<double>::infinity();
  double spent = 0;  // After the first, which may compile.
  std::vector<physics::Field> first(count);
  for (int timing = 0; timing < kTimings || absl::Seconds(spent) < least_time; ++timing) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(solver->Evaluate({}));
    RETURN_IF_ERROR(device.queues().Finish());
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    quickest = std::min(quickest, took.count());
    if (timing > 0) {
      spent += took.count();
    } else {
      RETURN_IF_ERROR(device.transfer().Download(state->field, opencl::WritableBytes(first)));
    }
  }

  std::vector<physics::Field> field(count);
  RETURN_IF_ERROR(device.transfer().Download(state->field, opencl::WritableBytes(field)));
  if (!std::ranges::equal(first, field, {}, &physics::Field::acceleration,
                          &physics::Field::acceleration)) {
    return Failed("the same bodies gave other forces");
  }
  RETURN_IF_ERROR(CheckForces(state->equal_masses ? "a force between equal masses" : "a force",
                              bodies, precision, field));
  return static_cast<double>(count) * count / quickest;
}

// One step from rest, too short to move a body, leaves each with its acceleration times the step.
// Returns those velocities.
absl::StatusOr<std::vector<Vector>> TestConvoy(opencl::Device& device, int count,
                                               physics::Convoy::Kind kind) {
  using namespace physics;  // For its operators.
  constexpr double kStep = 0x1p-60;
  const Bodies bodies = Ball(count, Masses::kUnequal);
  Throttle throttle = Unpaused(device);
  ASSIGN_OR_RETURN(const std::unique_ptr<State> state, Load(device, throttle, bodies));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(bodies.motion.velocity), state->velocity));
  Convoy convoy(device, kind);
  const std::unique_ptr<Stepper> stepper =
      MakeConvoyStepper(*state, kLeapfrog, Precision::kMixed, convoy);
  RETURN_IF_ERROR(stepper->Evaluate(0));
  RETURN_IF_ERROR(stepper->Advance(Timeline(0, kStep, kStep, 0), 1));
  std::vector<Vector> velocity(count);
  RETURN_IF_ERROR(device.transfer().Download(state->velocity, opencl::WritableBytes(velocity)));
  std::vector<Field> field(count);
  for (int i = 0; i < count; ++i) field[i].acceleration = 1 / kStep * velocity[i];
  RETURN_IF_ERROR(CheckForces("a force in a convoy", bodies, Precision::kMixed, field));
  return velocity;
}

}  // namespace

absl::Status TestMemory(opencl::Device& device) {
  constexpr cl_ulong kWords = 1 << 14;
  constexpr size_t kBytes = kWords * sizeof(uint64_t);
  std::vector<uint64_t> words(kWords);
  for (size_t i = 0; i < kWords; ++i) words[i] = (i + 1) * 0x9e3779b97f4a7c15;
  ASSIGN_OR_RETURN(const opencl::Buffer sums, device.pool().Acquire(kBytes));
  ASSIGN_OR_RETURN(const opencl::Buffer terms, device.pool().Acquire(kBytes));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(words), sums));
  RETURN_IF_ERROR(device.transfer().Upload(opencl::Bytes(words), terms));
  ASSIGN_OR_RETURN(opencl::Kernel add, device.programs().AcquireKernel({"words.cl"}, "add_words"));
  RETURN_IF_ERROR(
      device.queues().Launch(add, opencl::Grid::Over(kWords), *sums, cl_ulong{0}, *terms, kWords));
  for (uint64_t& word : words) word *= 2;

  std::vector<uint64_t> read(kWords);
  RETURN_IF_ERROR(device.transfer().Download(sums, opencl::WritableBytes(read)));
  if (read != words) return Failed("a kernel's results read back wrong");

  cl::CommandQueue& queue = device.queues().compute();
  cl_int code = CL_SUCCESS;
  auto* mapped = static_cast<uint64_t*>(
      queue.enqueueMapBuffer(*sums, CL_TRUE, CL_MAP_READ, 0, kBytes, nullptr, nullptr, &code));
  RETURN_IF_ERROR(opencl::Check(code, "map a buffer"));
  if (!std::equal(words.begin(), words.end(), mapped)) return Failed("a mapped buffer is wrong");
  RETURN_IF_ERROR(opencl::Check(queue.enqueueUnmapMemObject(*sums, mapped), "unmap a buffer"));
  return device.queues().Finish();
}

absl::StatusOr<double> TimeForces(opencl::Device& device, physics::Precision precision, int count,
                                  const physics::Tuning& tuning, absl::Duration least_time) {
  return TimeSweep(device, precision, Ball(count, Masses::kUnequal), tuning, least_time);
}

absl::StatusOr<double> TestForces(opencl::Device& device, const Tunings& tunings,
                                  physics::Precision precision) {
  const opencl::DeviceInfo& info = device.info();
  const int count = info.is_cpu ? (info.compute_units > 4 ? 16384 : 8192)
                                : std::clamp(512 * info.compute_units, 1024, 65536);
  return TimeForces(device, precision, count, LookUp(tunings, info, precision, count),
                    absl::ZeroDuration());
}

absl::Status TestShortCuts(opencl::Device& device, const Tunings& tunings) {
  constexpr int kCount = 1000;
  constexpr auto kMixed = physics::Precision::kMixed;
  const physics::Tuning tuning = LookUp(tunings, device.info(), kMixed, kCount);
  if (tuning.lanes) {
    RETURN_IF_ERROR(
        TimeSweep(device, kMixed, Ball(kCount, Masses::kEqual), tuning, absl::ZeroDuration())
            .status());
  }
  if (!tuning.convoy) return absl::OkStatus();
  using Kind = physics::Convoy::Kind;
  RETURN_IF_ERROR(TestConvoy(device, kCount, Kind::kGeneral).status());
  // In the largest work-groups that the device will be given.
  const bool roomy = physics::RoundShape{kMixed, 1, 2 * kCount}.CanBePacked(device.info());
  const int count = roomy ? 2 * kCount : kCount;
  ASSIGN_OR_RETURN(const std::vector<Vector> spread, TestConvoy(device, count, Kind::kSpread));
  ASSIGN_OR_RETURN(const std::vector<Vector> packed, TestConvoy(device, count, Kind::kPacked));
  return spread == packed ? absl::OkStatus() : Failed("a convoy's two kernels give other bits");
}

}  // namespace orrery::worker
