// Checks requests field by field. Every error starts with the path of the field at fault.
#ifndef ORRERY_SERVER_API_VALIDATION_H_
#define ORRERY_SERVER_API_VALIDATION_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "orrery/v1/orrery.pb.h"
#include "server/api/limits.h"

namespace orrery::api {

// INVALID_ARGUMENT, as "<field>: <why>".
absl::Status FieldError(const std::string& field, const std::string& why);

// Refuses fields and enum values that this server does not know, at any depth: to ignore one would
// run another job than the one asked for.
absl::Status CheckKnown(const google::protobuf::Message& message);

absl::Status CheckPositive(const std::string& field, double value);
absl::Status CheckNotNegative(const std::string& field, double value);
absl::Status CheckCount(const std::string& field, int64_t count);
absl::Status CheckText(const std::string& field, const std::string& text, const Limits& limits);
absl::Status CheckRequiredText(const std::string& field, const std::string& text,
                               const Limits& limits);
absl::Status CheckBodyCount(const std::string& field, int64_t count, const Limits& limits);

// Checks a spec, and fills in its defaults.
absl::Status CompleteSpec(const Limits& limits, v1::JobSpec& spec);

// Checks a request, and fills in its page size.
absl::Status CompleteList(const Limits& limits, v1::ListJobsRequest& request);

absl::Status CheckResume(const v1::ResumeJobRequest& request);
// `job` is the job to be continued.
absl::Status CheckContinue(const v1::ContinueJobRequest& request, const v1::Job& job,
                           const Limits& limits);
absl::Status CheckStream(const v1::StreamFramesRequest& request);

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_VALIDATION_H_
