#include "server/physics/planets/planets.h"

#include "server/physics/external.h"
#include "server/protocol/footprint.h"
#include "tests/unit/physics/rig.h"

namespace orrery::physics {
namespace {

void AddOrbit(Bodies& bodies, double mass, double radius, double angle) {
  const Vector outward = {std::cos(angle), std::sin(angle), 0.01};
  const double speed = radius > 0 ? 1 / std::sqrt(radius) : 0;
  bodies.mass.push_back(mass);
  bodies.motion.position.push_back(radius * outward);
  bodies.motion.velocity.push_back(speed * Vector{-outward[1], outward[0], 0.02 * radius});
}

// The planets of the first systems soon meet.
Bodies PlanetPairs(int systems, int particles = 0) {
  Bodies bodies;
  for (int i = 0; i < systems; ++i) {
    AddOrbit(bodies, 1, 0, 0);
    AddOrbit(bodies, 1e-3, 1, 0);
    AddOrbit(bodies, 1e-3, 1.06 + 0.05 * i, 0.45);
  }
  for (int i = 0; i < particles; ++i) AddOrbit(bodies, 0, 0.9 + 0.03 * i, 0.2 * (i % 5) - 0.3);
  return bodies;
}

struct Flight : Rig {
  Flight(const Bodies& bodies, PlanetOptions given, bool ensemble)
      : Rig(bodies), options(given), radius(bodies.mass.size(), 0.01) {
    for (int i = 0; i < state->count; ++i) system.push_back(i / 3);
    if (ensemble) options.system = system;
    if (options.collisions) options.radius = radius;
    EXPECT_TRUE(SetExternals(*state, {}).ok());
    EXPECT_TRUE(
        TheDevice().transfer().Upload(opencl::Bytes(bodies.motion.velocity), state->velocity).ok());
    integrator = Must((ensemble ? MakeEnsemble : MakeLoneSystem)(*state, bodies.view(), options));
  }

  // The positions, outcomes and events, as bytes.
  std::vector<std::byte> End() {
    sighting = Must(integrator->Observe(0, options.span.end));
    std::vector<std::byte> bytes(state->count * sizeof(Vector));
    EXPECT_TRUE(TheDevice().transfer().Download(state->position, bytes).ok());
    for (const auto more : {opencl::Bytes(sighting.outcomes), opencl::Bytes(sighting.events)}) {
      bytes.insert(bytes.end(), more.begin(), more.end());
    }
    return bytes;
  }

  PlanetOptions options;
  std::vector<double> radius;
  std::vector<int64_t> system;
  std::unique_ptr<AdaptiveIntegrator> integrator;
  Sighting sighting;
};

constexpr PlanetOptions kMap = {.span = {0, 30}, .mapping = true};

TEST(Planets, AnEnsembleHasTheSameBitsInRegistersAndInFewSlots) {
  const Bodies bodies = PlanetPairs(20);
  PlanetOptions options = kMap;
  options.megno = true;
  Flight usual(bodies, options, true);
  const std::vector<std::byte> expected = usual.End();
  EXPECT_GT(usual.sighting.outcomes[3].handover_time, 0);
  EXPECT_TRUE(std::isnan(usual.sighting.outcomes.back().handover_time));
  options.in_registers = true;
  options.slot_bytes = 15'000;
  EXPECT_EQ(Flight(bodies, options, true).End(), expected);
}

class Shapes : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(Planets, Shapes, testing::Bool(),
                         [](const auto& given) { return given.param ? "Ensemble" : "Lone"; });

TEST_P(Shapes, EveryCheckpointEndsWithTheSameBits) {
  const bool ensemble = GetParam();
  const Bodies bodies = ensemble ? PlanetPairs(40) : PlanetPairs(1, 500);
  Flight unbroken(bodies, kMap, ensemble);
  std::vector<std::string> checkpoints;
  unbroken.pause = [&] {
    checkpoints.push_back(Must(unbroken.integrator->Save()));
    return absl::OkStatus();
  };
  const std::vector<std::byte> expected = unbroken.End();
  ASSERT_GE(checkpoints.size(), 3);
  for (size_t i = 0; i < checkpoints.size(); i += 1 + i) {
    Flight again(bodies, kMap, ensemble);
    ASSERT_OK(again.integrator->Restore(checkpoints[i]));
    ASSERT_EQ(again.End(), expected) << i;
  }
  const std::string cut = checkpoints[0].substr(0, checkpoints[0].size() - 8);
  EXPECT_TRUE(absl::IsDataLoss(Flight(bodies, kMap, ensemble).integrator->Restore(cut)));
}

TEST(Planets, AnEnsembleFinishesTheSlotsOfAWiderOne) {
  const Bodies bodies = PlanetPairs(40);
  Flight wide(bodies, kMap, true);
  std::string checkpoint;
  wide.pause = [&] {
    if (checkpoint.empty()) checkpoint = Must(wide.integrator->Save());
    return absl::OkStatus();
  };
  const std::vector<std::byte> expected = wide.End();
  PlanetOptions options = kMap;
  options.systems_a_unit = 1;
  Flight narrow(bodies, options, true);
  ASSERT_OK(narrow.integrator->Restore(checkpoint));
  EXPECT_EQ(narrow.End(), expected);
}

TEST_P(Shapes, StaysWithinItsFootprint) {
  const bool ensemble = GetParam();
  const Bodies bodies = ensemble ? PlanetPairs(50'000) : PlanetPairs(1, 150'000);
  TheDevice().pool().Trim();
  const int64_t before = TheDevice().pool().statistics().bytes;
  PlanetOptions options = kMap;
  options.escape_distance = 9;
  options.collisions = PlanetOptions::kMerge;
  options.systems_a_unit = 1 << 20;
  const Flight flight(bodies, options, ensemble);
  v1::JobSpec spec;
  if (ensemble) spec.mutable_ensemble();
  spec.mutable_physics()->set_integrator(v1::INTEGRATOR_WH);
  FillDefaults(spec);
  EXPECT_LE(TheDevice().pool().statistics().bytes - before,
            protocol::DeviceFootprint(spec, flight.state->count).device_bytes);
}

// Small enough for Oclgrind.
TEST_P(Shapes, EveryKernelRuns) {
  PlanetOptions options = kMap;
  options.span.end = 3;
  options.collisions = PlanetOptions::kMerge;
  options.escape_distance = 9;
  Flight flight(GetParam() ? PlanetPairs(3) : PlanetPairs(1, 3), options, GetParam());
  flight.End();
  EXPECT_GT(flight.sighting.steps, 15);
}

}  // namespace
}  // namespace orrery::physics
