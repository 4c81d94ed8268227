// Models, external potentials, test particles and structure, in the forms that a GPU runs too.
#include <bit>

#include "server/physics/external.h"
#include "server/physics/structure.h"
#include "server/physics/test_particle_solver.h"
#include "server/protocol/footprint.h"
#include "server/worker/model_choice.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

absl::Status GoOn() { return absl::OkStatus(); }

class FieldsTest : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(Forms, FieldsTest, testing::Bool(),
                         [](const auto& form) { return form.param ? "Vectors" : "Lanes"; });

TEST_P(FieldsTest, EveryFieldKernelRuns) {
  constexpr int kCount = 301;
  opencl::Device& device = TheDeviceAs(GetParam());
  device.pool().Trim();
  v1::JobSpec spec;
  spec.mutable_model()->set_kind(v1::MODEL_KIND_GALAXY);
  spec.mutable_model()->set_body_count(kCount);
  spec.mutable_output()->set_structure(true);
  spec.mutable_physics()->add_external_potentials();
  worker::Identities identities;
  Motion motion = Must(worker::MakeModel(device, spec, GoOn, identities));
  uint64_t bits = 0;
  for (int i = 0; i < kCount; ++i) {
    for (const double x : motion.position[i]) bits += std::bit_cast<uint64_t>(x);
    for (const double v : motion.velocity[i]) bits += std::bit_cast<uint64_t>(v);
  }
  EXPECT_EQ(bits, 0x1c9b04c44652d60e) << "a seed must give the same bodies on every device";
  Bodies bodies = {identities.mass, motion};
  for (int i = 0; i < kCount; ++i) bodies.mass[i] *= i % 10 == 0 ? 1 : 0;

  const Gravity gravity = {.softening = 0.01};
  Throttle throttle(device.queues(), 1, GoOn);
  const auto state =
      Must(State::Create(device, throttle, bodies.mass, MeasureScales(bodies.view(), 0), gravity));
  ASSERT_OK(
      SetExternals(*state, std::array{ExternalPotential{ExternalPotential::kHernquist, 2, 1, 0}}));
  Simulation simulation(
      *state, Must(MakeSplitStepper(*state, kLeapfrog, Must(MakeTestParticleSolver(*state)))));
  const Timeline timeline(0, 0.01, 0.01, 0);
  ASSERT_OK(simulation.Load(motion, {}, timeline));
  const Totals totals = Must(simulation.Observe(timeline.Divide(1, 1), bodies.motion));
  std::vector<Field> field = Must(simulation.ReadField());
  ASSERT_OK(AddExternalField(*state, field));
  const std::vector<double> passages = Must(PassageTimes(*state, 1));
  const Structure structure = Must(MeasureStructure(*state, bodies.view(), GoOn));

  double external_energy = 0;
  double within = 0;
  double below = 0;
  for (int i = 0; i < kCount; ++i) {
    const Vector& x = bodies.motion.position[i];
    const double r = Length(x);
    const Vector pull =
        ExactField(bodies, i, gravity).acceleration - 2 / (r * (1 + r) * (1 + r)) * x;
    EXPECT_LT(Length(field[i].acceleration - pull), 1e-14 * Length(pull));
    EXPECT_LE(passages[i], 1.000001 * std::sqrt(r / 2) * (1 + r));
    external_energy -= 2 * bodies.mass[i] / (1 + r);
    const double place = Length(x - structure.centre) / structure.radii[5];
    within += place < 1 + 1e-12 ? bodies.mass[i] : 0;
    below += place < 1 - 1e-12 ? bodies.mass[i] : 0;
  }
  EXPECT_NEAR(totals.external_energy / external_energy, 1, 1e-14);
  EXPECT_GE(within, totals.mass / 2);
  EXPECT_LT(below, totals.mass / 2);
  EXPECT_LE(device.pool().statistics().bytes, protocol::DeviceFootprint(spec, kCount).device_bytes);
}

}  // namespace
}  // namespace orrery::physics
