// A solver on the machine's first OpenCL device, and an independent sum to hold it to.
#ifndef ORRERY_TESTS_UNIT_PHYSICS_RIG_H_
#define ORRERY_TESTS_UNIT_PHYSICS_RIG_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "server/physics/direct_solver.h"
#include "server/physics/simulation.h"

namespace orrery::physics {

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) {
    ADD_FAILURE() << result.status();
    std::abort();
  }
  return *std::move(result);
}

#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())

inline opencl::Device& TheDevice() {
  static opencl::Device* const kDevice =
      Must(opencl::Device::Open(opencl::Discover().devices.at(0), opencl::DefaultCacheFolder()))
          .release();
  return *kDevice;
}

// The same, taken for a GPU or for a CPU.
inline opencl::Device& TheDeviceAs(bool cpu) {
  static std::array<opencl::Device*, 2> opened = {};
  if (opened[cpu] == nullptr) {
    opencl::DeviceInfo info = TheDevice().info();
    info.is_cpu = cpu;
    if (!cpu) info.float_width = 1;
    opened[cpu] = Must(opencl::Device::Open(info, opencl::DefaultCacheFolder())).release();
  }
  return *opened[cpu];
}

// A Gaussian ball of unequal masses.
inline Bodies Cluster(int count, unsigned seed = 1) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform(0.5, 1.5);
  const auto vector = [&] { return Vector{normal(random), normal(random), normal(random)}; };
  Bodies bodies;
  for (int i = 0; i < count; ++i) {
    bodies.mass.push_back(uniform(random) / count);
    bodies.motion.position.push_back(vector());
    bodies.motion.velocity.push_back(0.3 * vector());
  }
  return bodies;
}

// Of unit mass at distance r: the potential's depth, and the pull over r. The spline is as
// Springel, Yoshida and White 2001 give it.
inline std::pair<long double, long double> ExactLaw(long double r2, long double softening,
                                                    bool spline) {
  const long double h = 2.8L * softening;
  if (!spline || r2 >= h * h) {
    const long double s2 = spline ? r2 : r2 + softening * softening;
    return {1 / sqrtl(s2), 1 / (s2 * sqrtl(s2))};
  }
  const long double u = sqrtl(r2) / h;
  const long double u2 = u * u;
  if (u < 0.5) {
    return {(14.0L / 5 - 16 * u2 / 3 + 48 * u2 * u2 / 5 - 32 * u2 * u2 * u / 5) / h,
            (32.0L / 3 - 192 * u2 / 5 + 32 * u2 * u) / (h * h * h)};
  }
  return {(16.0L / 5 - 1 / (15 * u) - 32 * u2 / 3 + 16 * u2 * u - 48 * u2 * u2 / 5 +
           32 * u2 * u2 * u / 15) /
              h,
          (64.0L / 3 - 48 * u + 192 * u2 / 5 - 32 * u2 * u / 3 - 1 / (15 * u2 * u)) / (h * h * h)};
}

inline Field ExactField(const Bodies& bodies, size_t i, const Gravity& gravity,
                        std::span<const double> softenings = {}) {
  long double sum[4] = {};
  const Vector* positions = bodies.motion.position.data();
  for (size_t j = 0; j < bodies.mass.size(); ++j) {
    if (j == i || bodies.mass[j] == 0) continue;
    long double d[3];
    for (int k = 0; k < 3; ++k) d[k] = static_cast<long double>(positions[j][k]) - positions[i][k];
    const auto [depth, pull] =
        ExactLaw(d[0] * d[0] + d[1] * d[1] + d[2] * d[2],
                 softenings.empty() ? gravity.softening : std::max(softenings[i], softenings[j]),
                 gravity.spline);
    for (int k = 0; k < 3; ++k) sum[k] += pull * d[k] * bodies.mass[j] * gravity.constant;
    sum[3] -= depth * bodies.mass[j] * gravity.constant;
  }
  return {{static_cast<double>(sum[0]), static_cast<double>(sum[1]), static_cast<double>(sum[2])},
          static_cast<double>(sum[3])};
}

inline bool SameBits(const std::vector<Field>& a, const std::vector<Field>& b) {
  return std::ranges::equal(opencl::Bytes(a), opencl::Bytes(b));
}

struct Rig {
  // A low speed cuts the work into many launches, with a pause after each.
  explicit Rig(const Bodies& bodies, Gravity gravity = {}, double speed = 1e10,
               std::span<const double> softenings = {})
      : throttle(TheDevice().queues(), speed, [this] { return pause(); }),
        state(Must(State::Create(TheDevice(), throttle, bodies.mass,
                                 MeasureScales(bodies.view(), gravity.softening), gravity,
                                 softenings))) {
    EXPECT_TRUE(
        TheDevice().transfer().Upload(opencl::Bytes(bodies.motion.position), state->position).ok());
  }

  std::vector<Field> ReadField() const {
    std::vector<Field> field(state->count);
    EXPECT_TRUE(TheDevice().transfer().Download(state->field, opencl::WritableBytes(field)).ok());
    return field;
  }

  Throttle::Pause pause = [] { return absl::OkStatus(); };
  Throttle throttle;
  std::unique_ptr<State> state;
};

using Checkpoints = std::vector<std::pair<Cursor, Motion>>;

// `simulate` makes a Simulation on a Rig.
template <typename Simulate>
void ExpectEachToEndAs(const Motion& unbroken, const Checkpoints& checkpoints, const Bodies& bodies,
                       const Gravity& gravity, const Timeline& timeline, Simulate simulate) {
  for (const auto& [cursor, motion] : checkpoints) {
    Rig again(bodies, gravity);
    Simulation resumed = simulate(again);
    ASSERT_OK(resumed.Load(motion, cursor, timeline));
    Motion end;
    Must(resumed.Observe(timeline.Divide(1, 1), end));
    ASSERT_EQ(end.position, unbroken.position) << cursor.step << " " << cursor.stage;
    ASSERT_EQ(end.velocity, unbroken.velocity) << cursor.step << " " << cursor.stage;
  }
}

}  // namespace orrery::physics

#endif  // ORRERY_TESTS_UNIT_PHYSICS_RIG_H_
