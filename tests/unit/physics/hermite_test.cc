#include "server/physics/hermite/hermite.h"

#include "server/physics/external.h"
#include "server/protocol/footprint.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

HermiteTuning TuningOf(bool lanes) {
  opencl::DeviceInfo info = TheDevice().info();
  info.is_cpu = !lanes;
  HermiteTuning tuning = DefaultHermiteTuning(info);
  if (lanes) tuning.group = 64;
  tuning.groups = 3;
  return tuning;
}

// Puts a body that moves across the line to `other`, at `speed` times that of a circular orbit.
void AddCompanion(Bodies& bodies, size_t other, double mass, double distance, double speed) {
  const double circular = std::sqrt((mass + bodies.mass[other]) / distance);
  bodies.mass.push_back(mass);
  bodies.motion.position.push_back(bodies.motion.position[other] + distance * Vector{0.6, 0, 0.8});
  bodies.motion.velocity.push_back(bodies.motion.velocity[other] + Vector{0, speed * circular, 0});
}

// With an isolated pair that a massless body circles, a perturbed one, and a triple that exchanges.
Bodies Menagerie(int singles) {
  Bodies bodies = Cluster(singles);
  bodies.mass[4] = 0;
  AddCompanion(bodies, 0, 0.02, 1e-3, 0.8);
  AddCompanion(bodies, 0, 0, 2e-2, 1.3);
  AddCompanion(bodies, 1, 0.02, 5e-2, 0.3);
  AddCompanion(bodies, 2, 0.02, 5e-3, 1);
  AddCompanion(bodies, 2, 0.02, 2e-2, 0.3);
  return bodies;
}

struct HermiteRig : Rig {
  HermiteRig(const Bodies& bodies, const HermiteTuning& tuning, double speed = 1e10,
             Precision precision = Precision::kMixed)
      : Rig(bodies, {}, speed) {
    EXPECT_TRUE(
        TheDevice().transfer().Upload(opencl::Bytes(bodies.motion.velocity), state->velocity).ok());
    const ExternalPotential halo = {ExternalPotential::kHernquist, 0.5, 2, 0};
    EXPECT_TRUE(SetExternals(*state, {&halo, 1}).ok());
    integrator = Must(MakeHermite(
        *state, {.span = {0, 1}, .eta = 0.01, .precision = precision, .masses = bodies.mass},
        tuning));
  }

  std::vector<Vector> PlacesAt(double time) {
    Must(integrator->Observe(0, time));
    std::vector<Vector> places(state->count);
    EXPECT_TRUE(
        TheDevice().transfer().Download(state->position, opencl::WritableBytes(places)).ok());
    return places;
  }

  std::unique_ptr<AdaptiveIntegrator> integrator;
};

double FarthestApart(const std::vector<Vector>& a, const std::vector<Vector>& b) {
  double farthest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    EXPECT_TRUE(IsFinite(a[i] - b[i])) << i;
    farthest = std::max(farthest, Length(a[i] - b[i]));
  }
  return farthest;
}

class HermiteTest : public testing::TestWithParam<bool> {
 protected:
  HermiteTuning tuning_ = TuningOf(GetParam());
};
INSTANTIATE_TEST_SUITE_P(Forms, HermiteTest, testing::Bool(),
                         [](const auto& form) { return form.param ? "Lanes" : "Vectors"; });

// One test a form, as a process of its own would build the kernels again.
TEST_P(HermiteTest, AgreesWithFloat64AndKeepsItsBits) {
  constexpr double kEnd = 0.04;
  const Bodies bodies = Menagerie(70);
  HermiteRig whole(bodies, tuning_);
  const std::vector<Vector> end = whole.PlacesAt(kEnd);
  HermiteRig exact(bodies, TuningOf(false), 1e10, Precision::kDouble);
  EXPECT_LT(FarthestApart(end, exact.PlacesAt(kEnd)), 1e-7);

  const std::vector<Field> field = whole.ReadField();
  for (size_t i = 0; i < field.size(); ++i) {
    const Field expected = ExactField({bodies.mass, {end}}, i, {});
    EXPECT_NEAR(field[i].potential, expected.potential, -1e-14 * expected.potential);
    EXPECT_LT(Length(field[i].acceleration - expected.acceleration),
              1e-13 * Length(expected.acceleration));
  }

  // Now with every block in rounds of launches, cut into portions, and with frames on the way.
  HermiteTuning wide = tuning_;
  wide.narrow_work = 0;
  wide.groups = 2;
  HermiteRig cut(bodies, wide, 1e3);
  std::vector<std::string> checkpoints;
  int pauses = 0;
  cut.pause = [&] {
    if (std::has_single_bit(static_cast<unsigned>(++pauses))) {
      checkpoints.push_back(Must(cut.integrator->Save()));
    }
    return absl::OkStatus();
  };
  for (const double time : {1e-17, 0.0123, 0x1p-5, 0.0399}) cut.PlacesAt(time);
  EXPECT_EQ(cut.PlacesAt(kEnd), end);
  EXPECT_GE(checkpoints.size(), 4);
  for (const std::string& saved : checkpoints) {
    HermiteRig resumed(bodies, tuning_);
    ASSERT_OK(resumed.integrator->Restore(saved));
    EXPECT_EQ(resumed.PlacesAt(kEnd), end);
    EXPECT_EQ(resumed.integrator->position(), whole.integrator->position());
  }
  EXPECT_TRUE(absl::IsDataLoss(whole.integrator->Restore(checkpoints[0] + "longer")));

  // Enough sources that work-groups share those of a small block.
  const Bodies many = Menagerie(GetParam() ? 2100 : 4200);
  const std::vector<Vector> shared = HermiteRig(many, tuning_).PlacesAt(1e-4);
  tuning_.tasks = 1;
  const double apart = FarthestApart(shared, HermiteRig(many, tuning_).PlacesAt(1e-4));
  EXPECT_GT(apart, 0);
  EXPECT_LT(apart, 1e-13);
}

// For Oclgrind, under which tests/e2e/test_oclgrind.py runs it.
TEST_P(HermiteTest, DISABLED_RunsEveryKernel) {
  tuning_.narrow_work = 3000;
  const Bodies bodies = Menagerie(40);
  HermiteRig rig(bodies, tuning_, 2e4);
  const double apart = FarthestApart(rig.PlacesAt(2e-4), bodies.motion.position);
  EXPECT_GT(apart, 1e-4);
  EXPECT_LT(apart, 2e-3);
}

TEST(Hermite, StaysWithinItsFootprint) {
  v1::JobSpec spec;
  spec.set_task(v1::TASK_SIMULATE);
  spec.mutable_physics()->set_integrator(v1::INTEGRATOR_HERMITE);
  // A GPU's buffers, with the CPU's kernels.
  HermiteTuning tuning = TuningOf(false);
  tuning.tasks = TuningOf(true).tasks * 32;
  for (const int count : {1, 1025, 270000}) {
    TheDevice().pool().Trim();
    const HermiteRig rig(Cluster(count), tuning, 1e10, Precision::kDouble);
    EXPECT_LE(TheDevice().pool().statistics().bytes,
              protocol::DeviceFootprint(spec, count).device_bytes);
  }
}

}  // namespace
}  // namespace orrery::physics
