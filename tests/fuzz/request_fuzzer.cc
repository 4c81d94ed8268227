// Any SubmitJobRequest is refused in a few words, or is a job whose sizes can be reckoned and whose
// bodies a worker reads back.
#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "base/status_macros.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/api/body_intake.h"
#include "server/api/body_rules.h"
#include "server/api/validation.h"
#include "server/jobs/admission.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"
#include "server/protocol/footprint.h"
#include "server/worker/stored_bodies.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/require.h"

namespace orrery::api {
namespace {

absl::Status Store(const v1::Bodies& bodies, const v1::Job& job) {
  framelog::Writer writer;
  BodyRules rules(job.spec(), job.body_count(), {});
  BodyIntake intake(job.body_count(), [&](const v1::Bodies& chunk) -> absl::Status {
    RETURN_IF_ERROR(rules.Check(chunk));
    return writer.Append(chunk);
  });
  RETURN_IF_ERROR(intake.Add(bodies));
  Require(intake.CheckComplete().ok());
  const framelog::Extent extent = writer.EndSet();
  Require(extent.length() <= jobs::FrameBytes(job));

  worker::Identities identities;
  physics::Motion motion;
  Require(
      worker::ReadBodies({"", extent}, job.body_count(), absl::OkStatus, identities, motion).ok());
  Require(
      std::ranges::all_of(identities.mass, [](double m) { return std::isfinite(m) && m >= 0; }));
  Require(std::ranges::all_of(motion.position, physics::IsFinite));
  Require(std::ranges::all_of(motion.velocity, physics::IsFinite));
  return absl::OkStatus();
}

absl::Status Submit(const v1::SubmitJobRequest& request) {
  RETURN_IF_ERROR(CheckKnown(request));
  v1::JobSpec spec = request.spec();
  int64_t count = spec.model().body_count();
  if (!spec.has_model()) {
    ASSIGN_OR_RETURN(count, CountBodies(request.bodies()));
    RETURN_IF_ERROR(CheckBodyCount("bodies", count, {}));
  }
  RETURN_IF_ERROR(CompleteSpec({}, spec));
  // Users send a job's own spec again, to repeat it.
  v1::JobSpec again = spec;
  Require(CompleteSpec({}, again).ok());
  Require(google::protobuf::util::MessageDifferencer::Equals(spec, again));

  const auto [device_bytes, largest_buffer_bytes] = protocol::DeviceFootprint(spec, count);
  Require(0 < largest_buffer_bytes && largest_buffer_bytes <= device_bytes);
  const jobs::Record record = jobs::NewRecord("user", "", spec, count, absl::UnixEpoch());
  RETURN_IF_ERROR(jobs::Admit(record, nullptr, 0, {.free_disk_bytes = int64_t{1} << 40}, {}));
  Require(jobs::ChargedBytes(record) > 0);
  return spec.has_model() ? absl::OkStatus() : Store(request.bodies(), record.job());
}

void TryRequest(const v1::SubmitJobRequest& request) {
  const absl::Status status = Submit(request);
  // gRPC would replace a longer text with an error of its own.
  Require(status.message().size() < 2000);
  Require(status.ok() || absl::IsResourceExhausted(status) ||
          (absl::IsInvalidArgument(status) && absl::StrContains(status.message(), ": ")));
}

}  // namespace
}  // namespace orrery::api

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  orrery::v1::SubmitJobRequest request;
  if (request.ParseFromArray(data, static_cast<int>(size))) orrery::api::TryRequest(request);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  const google::protobuf::LogSilencer quiet;
  orrery::v1::SubmitJobRequest request;
  return orrery::MutateMessage(request, data, size, max_size, seed);
}
