#include "server/api/validation.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "proto/defaults.h"
#include "server/api/method_rules.h"
#include "server/api/model_rules.h"
#include "server/api/potential_rules.h"
#include "server/protocol/solver_rules.h"

namespace orrery::api {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kMaxPriority = 100;
constexpr int kMaxSoftenedTypes = 64;
constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;

absl::Status CheckEnum(const FieldDescriptor& field, int value, const std::string& path) {
  const google::protobuf::EnumDescriptor& type = *field.enum_type();
  if (type.FindValueByNumber(value) != nullptr) return absl::OkStatus();
  std::vector<std::string> known;
  for (int i = 1; i < type.value_count(); ++i) known.emplace_back(type.value(i)->name());
  return FieldError(path,
                    absl::StrCat("the value ", value, " is unknown to this server, which has ",
                                 absl::StrJoin(known, ", ")));
}

absl::Status CheckKnownAt(const Message& message, const std::string& path) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return FieldError(path.empty() ? "request" : path,
                      absl::StrCat("field number ", unknown.field(0).number(),
                                   " is unknown to this server (version " ORRERY_VERSION
                                   "); leave it out, or upgrade the server"));
  }
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_enum = field->type() == FieldDescriptor::TYPE_ENUM;
    if (!is_enum && (field->type() != FieldDescriptor::TYPE_MESSAGE || field->is_map())) continue;
    const std::string inner = absl::StrCat(path, path.empty() ? "" : ".", field->name());
    if (!field->is_repeated()) {
      RETURN_IF_ERROR(is_enum ? CheckEnum(*field, reflection.GetEnumValue(message, field), inner)
                              : CheckKnownAt(reflection.GetMessage(message, field), inner));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      RETURN_IF_ERROR(
          is_enum ? CheckEnum(*field, reflection.GetRepeatedEnumValue(message, field, i), inner)
                  : CheckKnownAt(reflection.GetRepeatedMessage(message, field, i), inner));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLimit(const std::string& field, int64_t count, int64_t limit, const char* unit,
                        const char* flag) {
  if (count <= limit) return absl::OkStatus();
  return FieldError(field, absl::StrFormat("%d %s are over the limit of %d (the server's %s)",
                                           count, unit, limit, flag));
}

absl::Status CheckFrames(const std::string& field, int64_t frames, const Limits& limits) {
  RETURN_IF_ERROR(CheckCount(field, frames));
  return CheckLimit(field, frames, limits.max_frames, "frames", "--max-frames");
}

absl::Status CheckSteps(const std::string& field, double end_time, double step,
                        const Limits& limits) {
  if (std::abs(end_time) / step <= static_cast<double>(limits.max_steps)) return absl::OkStatus();
  return FieldError(
      field,
      absl::StrFormat("a step of %g takes %g steps to reach %g, over the limit "
                      "of %d (the server's --max-steps); use a larger step or "
                      "an earlier end",
                      step, std::ceil(std::abs(end_time) / step), end_time, limits.max_steps));
}

absl::Status CheckLabels(const v1::JobSpec& spec, const Limits& limits) {
  RETURN_IF_ERROR(
      CheckLimit("spec.labels", spec.labels_size(), limits.max_labels, "labels", "--max-labels"));
  for (const auto& [key, value] : spec.labels()) {
    const std::string field = absl::StrCat("spec.labels[", Quoted(key, 40), "]");
    RETURN_IF_ERROR(CheckRequiredText(field + " (the key)", key, limits));
    RETURN_IF_ERROR(CheckText(field, value, limits));
  }
  return absl::OkStatus();
}

absl::Status CheckAccuracy(const v1::Physics& physics) {
  if (!physics.has_accuracy()) return absl::OkStatus();
  const std::string field = "spec.physics.accuracy";
  const double accuracy = physics.accuracy();
  RETURN_IF_ERROR(CheckPositive(field, accuracy));
  const auto refuse = [&](auto... why) {
    return FieldError(field, absl::StrCat("is ", accuracy, ", but ", why...));
  };
  if (accuracy > protocol::kCoarsestAccuracy) {
    return refuse("must be at most ", protocol::kCoarsestAccuracy,
                  "; it is a relative error, such as 2e-3, and no opening angle");
  }
  if (physics.force_method() == v1::FORCE_METHOD_DIRECT) return absl::OkStatus();
  if (physics.precision() == v1::PRECISION_MIXED && accuracy < protocol::kFinestMixedAccuracy) {
    return refuse("mixed precision ends at ", protocol::kFinestMixedAccuracy,
                  "; add --precision double");
  }
  if (physics.force_method() == v1::FORCE_METHOD_TREE && accuracy < protocol::kFinestAccuracy) {
    return refuse("the tree ends at ", protocol::kFinestAccuracy, "; use --force direct");
  }
  return absl::OkStatus();
}

absl::Status CheckTypeSoftenings(const v1::Physics& physics) {
  const std::string field = "spec.physics.type_softenings";
  if (physics.type_softenings_size() > kMaxSoftenedTypes) {
    return FieldError(field, absl::StrCat("has more than ", kMaxSoftenedTypes,
                                          " types; give the bodies their own softenings instead"));
  }
  std::set<int> types;
  for (const v1::TypeSoftening& entry : physics.type_softenings()) {
    RETURN_IF_ERROR(
        CheckNotNegative(absl::StrCat(field, " (type ", entry.type(), ")"), entry.softening()));
    if (!types.insert(entry.type()).second) {
      return FieldError(field, absl::StrCat("has type ", entry.type(), " twice; give it once"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckEndTime(const std::string& field, double time) {
  if (std::isfinite(time) && time != 0) return absl::OkStatus();
  return FieldError(field, absl::StrCat("is ", time, ", but must be finite and not 0"));
}

absl::Status CheckPhysics(bool simulate, const Limits& limits, const v1::Physics& physics) {
  RETURN_IF_ERROR(
      (simulate ? CheckEndTime : CheckNotNegative)("spec.physics.end_time", physics.end_time()));
  if (physics.has_time_step()) {
    const std::string field = "spec.physics.time_step";
    RETURN_IF_ERROR(CheckPositive(field, physics.time_step()));
    RETURN_IF_ERROR(CheckSteps(field, physics.end_time(), physics.time_step(), limits));
  }
  RETURN_IF_ERROR(CheckNotNegative("spec.physics.softening", physics.softening()));
  RETURN_IF_ERROR(
      CheckPositive("spec.physics.gravitational_constant", physics.gravitational_constant()));
  RETURN_IF_ERROR(CheckAccuracy(physics));
  return CheckTypeSoftenings(physics);
}

absl::Status CheckScheduling(const v1::Scheduling& scheduling) {
  if (scheduling.priority() < -kMaxPriority || scheduling.priority() > kMaxPriority) {
    return FieldError("spec.scheduling.priority",
                      absl::StrFormat("is %d, but must be from %d to %d", scheduling.priority(),
                                      -kMaxPriority, kMaxPriority));
  }
  RETURN_IF_ERROR(CheckCount("spec.scheduling.device_count", scheduling.device_count()));
  const auto& shares = scheduling.device_shares();
  const std::string field = "spec.scheduling.device_shares";
  if (!shares.empty() && shares.size() != scheduling.device_count()) {
    return FieldError(field,
                      absl::StrFormat("has %d weights, but device_count is %d; give one each",
                                      shares.size(), scheduling.device_count()));
  }
  double sum = 0;
  for (int i = 0; i < shares.size(); ++i) {
    RETURN_IF_ERROR(CheckPositive(absl::StrCat(field, "[", i, "]"), shares[i]));
    sum += shares[i];
  }
  RETURN_IF_ERROR(CheckNotNegative(field + " (their sum)", sum));
  return CheckNotNegative("spec.scheduling.wall_limit_seconds", scheduling.wall_limit_seconds());
}

}  // namespace

absl::Status FieldError(const std::string& field, const std::string& why) {
  return absl::InvalidArgumentError(absl::StrCat(field, ": ", why));
}

absl::Status CheckPositive(const std::string& field, double value) {
  if (std::isfinite(value) && value > 0) return absl::OkStatus();
  return FieldError(field, absl::StrCat("is ", value, ", but must be finite and greater than 0"));
}

absl::Status CheckNotNegative(const std::string& field, double value) {
  if (std::isfinite(value) && value >= 0) return absl::OkStatus();
  return FieldError(field, absl::StrCat("is ", value, ", but must be finite and not negative"));
}

absl::Status CheckCount(const std::string& field, int64_t count) {
  if (count >= 0) return absl::OkStatus();
  return FieldError(field, absl::StrCat("is ", count, ", but must not be negative"));
}

absl::Status CheckKnown(const Message& message) { return CheckKnownAt(message, ""); }

absl::Status CheckText(const std::string& field, const std::string& text, const Limits& limits) {
  return CheckLimit(field, std::ssize(text), limits.max_text_bytes, "bytes", "--max-text-bytes");
}

absl::Status CheckRequiredText(const std::string& field, const std::string& text,
                               const Limits& limits) {
  return text.empty() ? FieldError(field, "is required") : CheckText(field, text, limits);
}

absl::Status CheckBodyCount(const std::string& field, int64_t count, const Limits& limits) {
  if (count < 1) return FieldError(field, absl::StrCat(count, " bodies; a job needs at least 1"));
  return CheckLimit(field, count, limits.max_bodies, "bodies", "--max-bodies");
}

absl::Status CompleteSpec(const Limits& limits, v1::JobSpec& spec) {
  RETURN_IF_ERROR(CheckText("spec.name", spec.name(), limits));
  RETURN_IF_ERROR(CheckText("spec.group", spec.group(), limits));
  RETURN_IF_ERROR(CheckLabels(spec, limits));
  FillDefaults(spec);
  const bool simulate = spec.task() == v1::TASK_SIMULATE;
  if (spec.has_model()) RETURN_IF_ERROR(CheckModel(spec, limits));
  RETURN_IF_ERROR(CheckPhysics(simulate, limits, spec.physics()));
  RETURN_IF_ERROR(CheckMethod(spec));
  RETURN_IF_ERROR(CheckPotentials(spec.physics()));
  if (spec.has_model()) RETURN_IF_ERROR(CheckModelPhysics(spec));
  v1::Output& output = *spec.mutable_output();
  RETURN_IF_ERROR(CheckFrames("spec.output.frames", output.frames(), limits));
  if (!simulate) output.set_frames(0);
  RETURN_IF_ERROR(CheckCount("spec.output.limit_bytes", output.limit_bytes()));
  return CheckScheduling(spec.scheduling());
}

absl::Status CompleteList(const Limits& limits, v1::ListJobsRequest& request) {
  RETURN_IF_ERROR(CheckCount("page_size", request.page_size()));
  request.set_page_size(request.page_size() == 0 ? kDefaultPageSize
                                                 : std::min(request.page_size(), kMaxPageSize));
  if (std::ranges::count(request.states(), v1::JOB_STATE_UNSPECIFIED) > 0) {
    return FieldError("states", "JOB_STATE_UNSPECIFIED is no state; name none to list all");
  }
  const std::set<int> states(request.states().begin(), request.states().end());
  request.mutable_states()->Assign(states.begin(), states.end());
  return CheckText("group", request.group(), limits);
}

absl::Status CheckResume(const v1::ResumeJobRequest& request) {
  RETURN_IF_ERROR(CheckNotNegative("wall_limit_seconds", request.wall_limit_seconds()));
  return CheckCount("output_limit_bytes", request.output_limit_bytes());
}

absl::Status CheckContinue(const v1::ContinueJobRequest& request, const v1::Job& job,
                           const Limits& limits) {
  RETURN_IF_ERROR(CheckEndTime("end_time", request.end_time()));
  RETURN_IF_ERROR(CheckFrames("frames", request.frames(), limits));
  const double step = job.method().time_step();
  return step > 0 ? CheckSteps("end_time", request.end_time(), step, limits) : absl::OkStatus();
}

absl::Status CheckStream(const v1::StreamFramesRequest& request) {
  RETURN_IF_ERROR(CheckCount("max_frames", request.max_frames()));
  RETURN_IF_ERROR(CheckCount("body_stride", request.body_stride()));
  if (std::ranges::count(request.fields(), v1::BODY_FIELD_UNSPECIFIED) > 0) {
    return FieldError("fields", "BODY_FIELD_UNSPECIFIED is no array; name none to get all");
  }
  if (request.diagnostics_only() && !request.fields().empty()) {
    return FieldError("fields", "diagnostics_only sends no arrays; leave out one or the other");
  }
  return absl::OkStatus();
}

}  // namespace orrery::api
