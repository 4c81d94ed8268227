#include "server/jobs/life_cycle.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <limits>

#include "server/jobs/admission.h"
#include "server/jobs/output.h"
#include "server/jobs/updates.h"
#include "server/jobs/warnings.h"

namespace orrery::jobs {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr absl::Time kStart = absl::FromUnixSeconds(1000);

Record MakeRecord(int64_t body_count = 1000, int64_t frames = 2) {
  v1::JobSpec spec;
  spec.set_task(v1::TASK_SIMULATE);
  spec.mutable_physics()->set_end_time(1);
  spec.mutable_physics()->set_gravitational_constant(1);
  spec.mutable_physics()->set_integrator(v1::INTEGRATOR_LEAPFROG);
  spec.mutable_physics()->set_precision(v1::PRECISION_MIXED);
  spec.mutable_output()->set_frames(frames);
  Record record = NewRecord("ann", "", spec, body_count, kStart);
  record.mutable_job()->mutable_method()->set_time_step(0.1);
  return record;
}

v1::JobSpec& SpecOf(Record& record) { return *record.mutable_job()->mutable_spec(); }

TEST(LifeCycleTest, AllowsExactlyTheDocumentedMoves) {
  // From the row's state to the column's: queued, running, paused, succeeded, failed, cancelled.
  const std::array<std::string, 6> legal = {".xxxxx", "x.xxxx", "x..xxx",
                                            "x.....", "......", "......"};
  for (int from = 0; from < 6; ++from) {
    for (int to = 0; to < 6; ++to) {
      Record record = MakeRecord();
      record.mutable_job()->set_state(v1::JobState(from + 1));
      const bool allowed = legal[from][to] == 'x';
      EXPECT_EQ(Move(record, v1::JobState(to + 1), "", kStart).ok(), allowed) << from << to;
      EXPECT_EQ(record.job().state(), 1 + (allowed ? to : from));
    }
  }
}

TEST(LifeCycleTest, KeepsTheFirstStartAndTheLatestEnd) {
  Record record = MakeRecord();
  absl::Time now = kStart;
  for (const v1::JobState state :
       {v1::JOB_STATE_RUNNING, v1::JOB_STATE_SUCCEEDED, v1::JOB_STATE_QUEUED, v1::JOB_STATE_RUNNING,
        v1::JOB_STATE_CANCELLED}) {
    ASSERT_TRUE(Move(record, state, "", now += absl::Milliseconds(1500)).ok());
    EXPECT_EQ(record.job().has_end_time(), IsFinal(state));
  }
  EXPECT_EQ(ToTime(record.job().start_time()), kStart + absl::Milliseconds(1500));
  EXPECT_EQ(ToTime(record.job().end_time()), now);
}

TEST(LifeCycleTest, ANewLegStartsAtTheLastFrame) {
  Record record = MakeRecord();
  EXPECT_TRUE(absl::IsFailedPrecondition(Extend(record, 2, 1).status()));
  record.mutable_job()->set_state(v1::JOB_STATE_SUCCEEDED);
  record.mutable_job()->set_frame_count(3);
  record.mutable_job()->mutable_progress()->set_steps(10);
  for (const double end : {1.0, 0.5, 1e300, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Extend(record, end, 1).status())) << end;
  }
  const protocol::Leg leg = Extend(record, 3, 4).value();
  EXPECT_EQ(std::tuple(leg.start_time(), leg.first_step(), leg.first_frame(), leg.frames()),
            std::tuple(1, 10, 2, 4));
  EXPECT_EQ(record.job().spec().physics().end_time(), 3);
  EXPECT_EQ(record.job().spec().output().frames(), 6);
}

v1::Diagnostics Energies(double kinetic, double potential) {
  v1::Diagnostics diagnostics;
  diagnostics.set_kinetic_energy(kinetic);
  diagnostics.set_potential_energy(potential);
  return diagnostics;
}

TEST(WarningsTest, EnergyErrorHasAScaleEvenAtZeroEnergy) {
  EXPECT_DOUBLE_EQ(EnergyError(Energies(0.25, -0.5), Energies(0.375, -0.5)), 0.5);
  EXPECT_DOUBLE_EQ(EnergyError(Energies(1, -1), Energies(1.5, -1)), 0.25);
  EXPECT_EQ(EnergyError(Energies(0, 0), Energies(0, 0)), 0);
}

bool WarnsOfG(int64_t body_count, double virial_ratio) {
  Record record = MakeRecord(body_count);
  record.mutable_job()->mutable_method()->set_virial_ratio(virial_ratio);
  SetWarnings(record);
  return ::testing::Value(record.job().warnings(), ElementsAre(HasSubstr("--G")));
}

TEST(WarningsTest, TheUsualUnitsWithGOfOneAreCaught) {
  for (const double g : {43007.1, 39.478, 4.3e-3, 2.959e-4, 4.3e-6, 6.674e-11}) {
    EXPECT_TRUE(WarnsOfG(9, g)) << g;
    EXPECT_TRUE(WarnsOfG(1000, g)) << g;
  }
}

TEST(WarningsTest, AColdClusterGetsAMildNote) {
  Record record = MakeRecord(128);
  record.mutable_job()->mutable_method()->set_virial_ratio(1.0 / 30);
  SetWarnings(record);
  EXPECT_THAT(record.job().warnings(),
              ElementsAre(AllOf(HasSubstr("fine for a cold collapse"), HasSubstr("--G"))));
}

TEST(WarningsTest, OrdinarySystemsAreLeftAlone) {
  for (const double ratio : {0.0, 1e-31, 0.3, 1.0, 2.5}) EXPECT_FALSE(WarnsOfG(1000, ratio));
  // At rest; at either end of an orbit of eccentricity 0.99; a fast fly-by.
  for (const double ratio : {0.0, 0.01, 1.99, 10.0}) EXPECT_FALSE(WarnsOfG(2, ratio));
}

// Gives a cluster of unit mass that energy error, and sets it moving as a whole.
void SetEnergyError(Record& record, double error, double speed = 0) {
  v1::Job& job = *record.mutable_job();
  *job.mutable_initial() = Energies(1 + speed * speed / 2, -2);
  job.mutable_initial()->set_total_mass(1);
  job.mutable_initial()->mutable_momentum()->set_y(speed);
  *job.mutable_latest() = job.initial();
  job.mutable_latest()->set_potential_energy(error - 2);
  job.set_energy_error(EnergyError(job.initial(), job.latest()));
  SetWarnings(record);
}

TEST(WarningsTest, BulkMotionNeitherHidesAnErrorNorMakesOne) {
  Record record = MakeRecord();
  SetEnergyError(record, 0.2, 100);
  EXPECT_THAT(record.job().warnings(),
              ElementsAre(HasSubstr("centre-of-mass frame is large, 20%")));
  SetEnergyError(record, 1e-3, 100);
  EXPECT_THAT(record.job().warnings(), IsEmpty());
  SetEnergyError(record, 1, 1e8);  // One unit in the last place of K.
  EXPECT_THAT(record.job().warnings(), IsEmpty());
}

TEST(WarningsTest, AForceErrorAboveTheAccuracyIsNamed) {
  Record record = MakeRecord();
  v1::Job& job = *record.mutable_job();
  job.mutable_method()->mutable_tree()->set_accuracy(1e-3);
  const auto warnings = [&](double percentile, double worst) {
    job.mutable_force_error()->set_percentile_99(percentile);
    job.mutable_force_error()->set_worst(worst);
    SetWarnings(record);
    return job.warnings();
  };
  EXPECT_THAT(warnings(1e-3, 0.019), IsEmpty());
  EXPECT_THAT(warnings(1.1e-3, 0.01), ElementsAre(HasSubstr("smaller --accuracy")));
  job.mutable_initial()->mutable_force_error()->set_worst(1);
  job.mutable_initial()->set_potential_energy(-1);
  *job.mutable_latest() = job.initial();
  EXPECT_THAT(warnings(1e-9, 1), ElementsAre(HasSubstr("--force direct")));
}

TEST(WarningsTest, FewBodiesAreInDoubleAlready) {
  Record record = MakeRecord(128);
  SetEnergyError(record, 0.2);
  EXPECT_THAT(record.job().warnings(), ElementsAre(Not(HasSubstr("double"))));
}

TEST(WarningsTest, TestParticlesAreNotVouchedFor) {
  for (const double kinetic : {0.0, 0.5}) {
    for (const int64_t body_count : {1, 2}) {
      Record record = MakeRecord(body_count);
      *record.mutable_job()->mutable_initial() = Energies(kinetic, 0);
      *record.mutable_job()->mutable_latest() = Energies(kinetic, 0);
      SetWarnings(record);
      EXPECT_THAT(record.job().warnings(),
                  ::testing::Contains(HasSubstr("massless")).Times(body_count - 1));
    }
  }
}

TEST(WarningsTest, ALargeEnergyErrorNamesOnlyWhatCanStillChange) {
  Record record = MakeRecord();
  SetEnergyError(record, 0.2);
  EXPECT_THAT(
      record.job().warnings(),
      ElementsAre(AllOf(HasSubstr("20%"), HasSubstr("--dt than 0.1"), HasSubstr("--softening"),
                        HasSubstr("yoshida4"), HasSubstr("double"))));
  SpecOf(record).mutable_physics()->set_precision(v1::PRECISION_DOUBLE);
  SetWarnings(record);
  EXPECT_THAT(record.job().warnings(), ElementsAre(Not(HasSubstr("double"))));
  SetEnergyError(record, 12.6);
  EXPECT_THAT(record.job().warnings(), ElementsAre(HasSubstr("12.6 times")));
  SetEnergyError(record, 1e-4);
  EXPECT_THAT(record.job().warnings(), IsEmpty());
}

v1::Device MakeDevice(const std::string& name, const std::string& driver = "1") {
  v1::Device device;
  device.set_name(name);
  device.set_driver_version(driver);
  device.set_kind(name == "cpu" ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_GPU);
  return device;
}

bool BitsMayDiffer(const std::vector<v1::Device>& first, bool planned,
                   const std::vector<v1::Device>& second, Record record = MakeRecord()) {
  ApplyStart(record, first, true);
  if (planned) record.mutable_plan();
  ApplyStart(record, second, true);
  return record.job().bits_may_differ();
}

TEST(UpdatesTest, BitsMayDifferOnlyIfTheArithmeticDid) {
  const v1::Device a = MakeDevice("a");
  const v1::Device b = MakeDevice("b");
  EXPECT_FALSE(BitsMayDiffer({a}, true, {a}));
  EXPECT_FALSE(BitsMayDiffer({a}, false, {b}));
  EXPECT_FALSE(BitsMayDiffer({a, a}, true, {a, a}));
  EXPECT_TRUE(BitsMayDiffer({a}, true, {b}));
  EXPECT_TRUE(BitsMayDiffer({a}, true, {MakeDevice("a", "2")}));
  EXPECT_TRUE(BitsMayDiffer({a, b}, true, {a, b}));
  Record fixed_shares = MakeRecord();
  SpecOf(fixed_shares).mutable_scheduling()->mutable_device_shares()->Resize(2, 1);
  EXPECT_FALSE(BitsMayDiffer({a, b}, true, {a, b}, fixed_shares));
}

TEST(UpdatesTest, ACpuBesideAGpuIsSaidUnlessItWasAskedFor) {
  Record record = MakeRecord();
  ApplyStart(record, {MakeDevice("cpu")}, false);
  EXPECT_THAT(record.job().warnings(), IsEmpty());
  ApplyStart(record, {MakeDevice("cpu")}, true);
  EXPECT_THAT(record.job().warnings(), ElementsAre(HasSubstr("has a GPU")));
  SpecOf(record).mutable_scheduling()->set_device_kind(v1::DEVICE_KIND_CPU);
  ApplyStart(record, {MakeDevice("cpu")}, true);
  EXPECT_THAT(record.job().warnings(), IsEmpty());
}

TEST(UpdatesTest, GarbageIsNeverApplied) {
  using Update = protocol::JobUpdate;
  Update sound;
  sound.mutable_plan();
  sound.mutable_ended();
  for (int index = 0; index < 3; ++index) {
    protocol::StoredFrame& stored = *sound.add_frames();
    stored.mutable_frame()->set_index(index);
    stored.mutable_bodies()->set_segment("frames");
    stored.mutable_bodies()->set_length(10);
  }
  EXPECT_EQ(CheckUpdate(MakeRecord(), sound), absl::OkStatus());
  EXPECT_FALSE(CheckUpdate(MakeRecord(1000, 1), sound).ok());
  for (const auto& spoil : std::vector<std::function<void(Update&)>>{
           [](Update& u) { u.mutable_frames(1)->mutable_frame()->set_index(0); },
           [](Update& u) { u.mutable_frames()->RemoveLast(); },
           [](Update& u) { u.mutable_frames(0)->mutable_bodies()->set_segment("a/../../lock"); },
           [](Update& u) { u.mutable_frames(0)->mutable_bodies()->set_segment(".."); },
           [](Update& u) { u.mutable_frames(0)->mutable_bodies()->clear_segment(); },
           [](Update& u) { u.mutable_checkpoint(); }, [](Update& u) { u.clear_plan(); }}) {
    Update update = sound;
    spoil(update);
    EXPECT_FALSE(CheckUpdate(MakeRecord(), update).ok()) << update.DebugString();
  }
}

TEST(UpdatesTest, ProgressIsNeverBehindAFrame) {
  Record record = MakeRecord();
  protocol::JobUpdate update;
  update.mutable_progress()->set_time(0.1);
  v1::Diagnostics& frame = *update.add_frames()->mutable_frame()->mutable_diagnostics();
  frame.set_time(0.5);
  frame.set_step(5);
  ApplyUpdate(record, update);
  const v1::Progress& progress = record.job().progress();
  EXPECT_EQ(std::tuple(progress.time(), progress.steps(), progress.fraction()),
            std::tuple(0.5, 5, 0.5));
}

class AdmissionTest : public ::testing::Test {
 protected:
  std::string Refusal() {
    return std::string(Admit(record_, nullptr, 0, room_, options_).message());
  }

  Record record_ = MakeRecord();
  const int64_t bytes_ = 3 * FrameBytes(record_.job());
  Room room_ = {.free_disk_bytes = int64_t{1} << 50};
  Options options_;
};

TEST_F(AdmissionTest, OutputLimitFromBothSides) {
  options_.max_output_bytes = bytes_;
  EXPECT_EQ(Refusal(), "");
  EXPECT_EQ(FrameLimit(record_.job(), bytes_), 3);
  --options_.max_output_bytes;
  EXPECT_THAT(Refusal(), HasSubstr("fewer --frames"));
  SpecOf(record_).mutable_output()->set_limit_bytes(bytes_ - 1);
  EXPECT_EQ(Refusal(), "");
  EXPECT_EQ(FrameLimit(record_.job(), bytes_), 2);
  SpecOf(record_).mutable_output()->set_limit_bytes(bytes_);
  EXPECT_THAT(Refusal(), HasSubstr("output.limit_bytes"));
}

TEST_F(AdmissionTest, AbsurdSizesDoNotOverflow) {
  record_ = MakeRecord(1 << 28, std::numeric_limits<int64_t>::max());
  EXPECT_THAT(Refusal(), HasSubstr("output.frames"));
  EXPECT_GT(ChargedBytes(record_), 0);
}

TEST_F(AdmissionTest, FreeDiskFromBothSides) {
  room_.free_disk_bytes = options_.min_free_disk_bytes + bytes_;
  EXPECT_EQ(Refusal(), "");
  --room_.free_disk_bytes;
  EXPECT_THAT(Refusal(), HasSubstr("keeps 1 GiB"));
}

TEST_F(AdmissionTest, QuotasFromBothSides) {
  room_.usage = {{v1::JOB_STATE_PAUSED, {2, 100}}, {v1::JOB_STATE_FAILED, {50, 20}}};
  room_.quota = {.max_queued_jobs = 3, .max_stored_bytes = 120 + bytes_};
  EXPECT_EQ(Refusal(), "");
  --room_.quota.max_stored_bytes;
  EXPECT_THAT(Refusal(), HasSubstr("storage quota"));
  room_.quota = {.max_queued_jobs = 2};
  EXPECT_THAT(Refusal(), HasSubstr("2 unfinished jobs"));
  EXPECT_EQ(Admit(record_, &record_, 0, room_, options_), absl::OkStatus());
}

}  // namespace
}  // namespace orrery::jobs
