#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "proto/arrays.h"
#include "server/api/body_intake.h"
#include "server/api/body_selection.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// A sound spec, with `changes` merged in.
v1::JobSpec Spec(const std::string& changes = "") {
  v1::JobSpec spec;
  spec.mutable_physics()->set_end_time(1);
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(changes, &spec)) << changes;
  return spec;
}

std::string Verdict(v1::JobSpec spec) {
  absl::Status status = CheckKnown(spec);
  status.Update(CompleteSpec({}, spec));
  return std::string(status.message());
}

TEST(Spec, GetsItsDefaults) {
  v1::JobSpec spec = Spec();
  ASSERT_TRUE(CompleteSpec({}, spec).ok());
  EXPECT_EQ(spec.DebugString(), Spec(R"(
      task: TASK_SIMULATE output { frames: 1 } scheduling { device_count: 1 }
      physics { gravitational_constant: 1 integrator: INTEGRATOR_LEAPFROG
                softening_kernel: SOFTENING_KERNEL_PLUMMER time_steps: TIME_STEPS_SHARED
                force_method: FORCE_METHOD_AUTO precision: PRECISION_MIXED })")
                                    .DebugString());
  spec = Spec("task: TASK_FORCES physics { end_time: 0 } output { frames: 3 }");
  ASSERT_TRUE(CompleteSpec({}, spec).ok());
  EXPECT_EQ(spec.output().frames(), 0);
}

TEST(Spec, NoRealFieldTakesNanInfinityOrANegative) {
  const google::protobuf::Descriptor& physics = *v1::Physics::descriptor();
  for (int i = 0; i < physics.field_count(); ++i) {
    if (physics.field(i)->type() != google::protobuf::FieldDescriptor::TYPE_DOUBLE) continue;
    const std::string name(physics.field(i)->name());
    // A negative end time runs backwards.
    for (const char* value : {"nan", "inf", "-inf", name == "end_time" ? "0" : "-1"}) {
      EXPECT_THAT(Verdict(Spec("physics {" + name + ":" + value + "}")),
                  StartsWith("spec.physics." + name + ": "));
    }
  }
}

TEST(Spec, BoundsHoldFromBothSides) {
  struct Case {
    const char *field, *good, *bad;
  };
  for (const auto& [field, good, bad] : std::vector<Case>{
           {"spec.model.body_count", "model {kind: 1 body_count: 268435456}",
            "model {kind: 1 body_count: 268435457}"},
           {"spec.model.body_count", "model {kind: 1 body_count: 1}", "model {kind: 1}"},
           {"spec.physics.time_step", "physics {time_step: 1e-12}",
            "physics {time_step: 0.99e-12}"},
           {"spec.physics.time_step", "physics {time_step: 1e300}", "physics {time_step: 5e-324}"},
           {"spec.output.frames", "output {frames: 1000000000}", "output {frames: 1000000001}"},
           {"spec.output.limit_bytes", "output {limit_bytes: 0}", "output {limit_bytes: -1}"},
           {"spec.scheduling.priority", "scheduling {priority: 100}", "scheduling {priority: 101}"},
           {"spec.scheduling.priority", "scheduling {priority: -100}",
            "scheduling {priority: -101}"},
           {"spec.scheduling.device_shares", "scheduling {device_shares: 2}",
            "scheduling {device_shares: [1, 1]}"},
           {"spec.scheduling.device_shares[0]", "scheduling {device_shares: 1e-9}",
            "scheduling {device_shares: 0}"},
           {"physics.integrator", "physics {integrator: 2}", "physics {integrator: 77}"}}) {
    EXPECT_EQ(Verdict(Spec(good)), "");
    EXPECT_THAT(Verdict(Spec(bad)), StartsWith(std::string(field) + ": "));
  }
}

// Body i has mass i, id i, and 3i, 3i + 1, 3i + 2 as both its position and its velocity.
template <typename Real, typename Integer>
v1::Bodies Numbered(int first, int count) {
  std::vector<Real> masses(count), vectors(3 * count);
  std::vector<Integer> ids(count);
  std::iota(masses.begin(), masses.end(), first);
  std::iota(vectors.begin(), vectors.end(), 3 * first);
  std::iota(ids.begin(), ids.end(), first);
  v1::Bodies bodies;
  SetArray<Real>(masses, 1, *bodies.mutable_mass());
  SetArray<Real>(vectors, 3, *bodies.mutable_position());
  SetArray<Real>(vectors, 3, *bodies.mutable_velocity());
  SetArray<Integer>(ids, 1, *bodies.mutable_id());
  return bodies;
}

TEST(Intake, StoresTheSameChunksHoweverTheBodiesCame) {
  std::mt19937 random(1);
  for (const int total : {1, 16383, 16384, 16385, 32768, 50000}) {
    int stored = 0;
    BodyIntake intake(total, [&](const v1::Bodies& chunk) {
      const int count = std::min<int>(kChunkBodies, total - stored);
      const v1::Bodies expected =
          Numbered<double, int64_t>(std::exchange(stored, stored + count), count);
      EXPECT_TRUE(chunk.SerializeAsString() == expected.SerializeAsString()) << stored;
      return absl::OkStatus();
    });
    for (int sent = 0; sent < total;) {
      EXPECT_FALSE(intake.CheckComplete().ok());
      const int count = std::min<int>(total - sent, random() % (random() % 2 == 0 ? 3 : 40000));
      const auto make = random() % 2 == 0 ? Numbered<float, int32_t> : Numbered<double, int64_t>;
      ASSERT_TRUE(intake.Add(make(std::exchange(sent, sent + count), count)).ok());
    }
    EXPECT_TRUE(intake.CheckComplete().ok());
    EXPECT_EQ(stored, total);
  }
}

TEST(Intake, NamesABadBodyByItsPlaceInTheJob) {
  BodyIntake intake(30000, [](const v1::Bodies&) { return absl::OkStatus(); });
  ASSERT_TRUE(intake.Add(Numbered<double, int64_t>(0, 20000)).ok());
  v1::Bodies bodies = Numbered<double, int64_t>(0, 2);
  SetArray<float>(std::vector<float>{0, 0, 0, 0, std::numeric_limits<float>::infinity(), 0}, 3,
                  *bodies.mutable_velocity());
  EXPECT_THAT(intake.Add(bodies).ToString(), HasSubstr("bodies.velocity: body 20001 has y = inf"));
}

TEST(Selection, TakesEveryKthBodyOfSomeFieldsAsFloat32) {
  v1::StreamFramesRequest request;
  request.set_body_stride(3);
  request.set_float32(true);
  for (const auto field : {v1::BODY_FIELD_POSITION, v1::BODY_FIELD_ID, v1::BODY_FIELD_TYPE}) {
    request.add_fields(field);
  }
  const BodySelection selection(request);
  const v1::Bodies chunk = Numbered<double, int64_t>(0, 7);
  EXPECT_EQ(selection.Count(6), 2);
  EXPECT_EQ(selection.Count(7), 3);
  EXPECT_EQ(selection.BodyBytes(chunk), 3 * 4 + 8);
  v1::Bodies sent, expected;
  selection.Copy(chunk, 1, 2, sent);
  SetArray<float>(std::vector<float>{3, 4, 5, 12, 13, 14}, 3, *expected.mutable_position());
  SetArray<int64_t>(std::vector<int64_t>{1, 4}, 1, *expected.mutable_id());
  EXPECT_EQ(sent.DebugString(), expected.DebugString());
}

}  // namespace
}  // namespace orrery::api
