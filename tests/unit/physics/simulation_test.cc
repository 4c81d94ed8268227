#include "server/protocol/footprint.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

Simulation Simulate(Rig& rig, const Composition& method, Precision precision = Precision::kMixed) {
  State& state = *rig.state;
  if (state.count <= kFewBodies) return {state, Must(MakeFewBodyStepper(state, method))};
  const Tuning tuning = DefaultTuning(TheDevice().info().is_cpu, precision, state.count);
  return {state,
          Must(MakeSplitStepper(state, method, Must(MakeDirectSolver(state, precision, tuning))))};
}

TEST(Simulation, ResumesWithTheSameBitsFromEveryPause) {
  const Timeline timeline(0, 0.1, 0.03, 0);
  for (const int count : {5, 300}) {
    Bodies bodies = Cluster(count);
    for (Vector& v : bodies.motion.velocity) v[0] += 40;  // The centre moves too.
    Rig rig(bodies, {}, 1);
    Simulation simulation = Simulate(rig, kYoshida4);
    Checkpoints checkpoints;
    rig.pause = [&] {
      checkpoints.emplace_back(simulation.cursor(), Motion());
      return simulation.Save(checkpoints.back().second);
    };
    ASSERT_OK(simulation.Load(bodies.motion, {}, timeline));
    Motion unbroken;
    for (const int frame : {1, 2}) Must(simulation.Observe(timeline.Divide(frame, 2), unbroken));
    ASSERT_GE(checkpoints.size(), count > kFewBodies ? 12 : 3);

    ExpectEachToEndAs(unbroken, checkpoints, bodies, {}, timeline,
                      [](Rig& again) { return Simulate(again, kYoshida4); });
  }
}

// Small enough for Oclgrind. The first two bodies take shorter steps than the others.
TEST(Simulation, EveryStepperKernelRuns) {
  Bodies bodies = Cluster(20);
  bodies.motion.position[1] = bodies.motion.position[0] + Vector{0.03, 0, 0};
  bodies.motion.velocity[1] = bodies.motion.velocity[0] + Vector{0, 1.5, 0};
  const Gravity gravity = {.softening = 0.01};
  const auto run = [&](Simulation simulation, double step) {
    const Timeline timeline(0, 0.01, step, 0);
    EXPECT_EQ(simulation.Load(bodies.motion, {}, timeline), absl::OkStatus());
    Motion end;
    Must(simulation.Observe(timeline.Divide(1, 1), end));
    return end.position;
  };
  Rig shared(bodies, gravity);
  const auto expected = run(Simulate(shared, kYoshida4), 0.001);
  Rig rig(bodies, gravity);
  State& state = *rig.state;
  auto solver = Must(
      MakeDirectSolver(state, Precision::kMixed,
                       DefaultTuning(TheDevice().info().is_cpu, Precision::kMixed, state.count)));
  const auto found = run({state, Must(MakeBlockStepper(state, 0.025, std::move(solver)))}, 0.01);
  Rig coarse(bodies, gravity);
  EXPECT_GT(Length(run(Simulate(coarse, kLeapfrog), 0.01)[0] - expected[0]), 1e-4);
  for (int i = 0; i < state.count; ++i) EXPECT_LT(Length(found[i] - expected[i]), 1e-4) << i;
}

TEST(Simulation, StopsInsideAStep) {
  const Bodies bodies = Cluster(2000);
  Rig rig(bodies, {}, 1);
  rig.pause = [] { return absl::CancelledError(); };
  EXPECT_TRUE(absl::IsCancelled(Simulate(rig, kLeapfrog).Load(bodies.motion, {}, {})));
  EXPECT_LT(rig.throttle.interactions(), 2000 * 2000 / 3);
}

TEST(Simulation, TellsDamagedMemoryFromPhysics) {
  const Bodies bodies = Cluster(300);
  const Timeline timeline(0, 0.1, 0.05, 0);
  for (opencl::Buffer State::*damaged : {&State::mass, &State::position, &State::velocity}) {
    Rig rig(bodies);
    Simulation simulation = Simulate(rig, kLeapfrog);
    ASSERT_OK(simulation.Load(bodies.motion, {}, timeline));
    Motion motion;
    Must(simulation.Observe(timeline.Divide(1, 2), motion));
    const std::array<double, 1> garbage = {12345.678};
    ASSERT_OK(TheDevice().transfer().Upload(opencl::Bytes(garbage), (*rig.state).*damaged));
    EXPECT_TRUE(absl::IsInternal(simulation.Observe(timeline.Divide(2, 2), motion).status()));
  }
}

TEST(Simulation, StaysWithinItsFootprintAndReusesItsBuffers) {
  opencl::BufferPool& pool = TheDevice().pool();
  for (const int count : {1, 1000, 16385, 270000}) {
    for (const v1::Precision precision : {v1::PRECISION_MIXED, v1::PRECISION_DOUBLE}) {
      const Bodies bodies = Cluster(count);
      const auto load = [&] {
        Rig rig(bodies);
        Simulation simulation =
            Simulate(rig, kLeapfrog,
                     precision == v1::PRECISION_MIXED ? Precision::kMixed : Precision::kDouble);
        ASSERT_OK(simulation.Load(bodies.motion, {.stage = 1}, {0, 1, 1, 0}));
        Motion motion;
        ASSERT_OK(simulation.Save(motion));
        EXPECT_EQ(motion.velocity, bodies.motion.velocity);
      };
      pool.Trim();
      load();
      v1::JobSpec spec;
      spec.mutable_physics()->set_precision(precision);
      spec.mutable_physics()->set_force_method(v1::FORCE_METHOD_DIRECT);
      const opencl::BufferPool::Statistics first = pool.statistics();
      EXPECT_LE(first.bytes, protocol::DeviceFootprint(spec, count).device_bytes);
      EXPECT_LE(first.bytes, 160 * count + 65536);
      load();
      EXPECT_EQ(pool.statistics().allocations, first.allocations);
    }
  }
}

}  // namespace
}  // namespace orrery::physics
