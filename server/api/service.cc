#include "server/api/service.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "proto/defaults.h"
#include "server/api/body_intake.h"
#include "server/api/body_rules.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

BodyIntake::Sink Into(jobs::Submission& submission, v1::JobSpec spec, int64_t body_count,
                      const Limits& limits) {
  FillDefaults(spec);
  return [&submission,
          rules = BodyRules(std::move(spec), body_count, limits)](const v1::Bodies& chunk) mutable {
    RETURN_IF_ERROR(rules.Check(chunk));
    return submission.Append(chunk);
  };
}

}  // namespace

using absl::StatusOr;
using grpc::Status;
using jobs::Caller;

template <typename Request, typename Response, typename Handler>
Status Service::Handle(const char* method, Context* context, const Request* request,
                       Response* response, Handler handler) {
  const auto start = CallClock::now();
  const auto run = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const access::Identity identity,
                     backend_.authenticator.Authenticate(CredentialsOf(*context)));
    RETURN_IF_ERROR(CheckKnown(*request));
    if constexpr (requires { request->id(); }) {
      RETURN_IF_ERROR(CheckRequiredText("id", request->id(), {}));
    }
    if constexpr (requires { request->name(); }) {
      RETURN_IF_ERROR(CheckRequiredText("name", request->name(), backend_.limits));
    }
    if constexpr (requires { request->user(); }) {
      RETURN_IF_ERROR(CheckText("user", request->user(), {}));
    }
    ASSIGN_OR_RETURN(*response, handler(CallerOf(identity)));
    return absl::OkStatus();
  };
  return EndCall(backend_, *context, method, start, run());
}

StatusOr<std::unique_ptr<jobs::Submission>> Service::Begin(const Caller& caller,
                                                           const std::string& request_id,
                                                           v1::JobSpec spec, int64_t body_count) {
  RETURN_IF_ERROR(CheckText("request_id", request_id, backend_.limits));
  RETURN_IF_ERROR(CompleteSpec(backend_.limits, spec));
  const int64_t quota = backend_.authenticator.QuotaOf(caller.user).max_devices;
  if (quota > 0 && spec.scheduling().device_count() > quota) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "spec.scheduling.device_count: is %d, but your quota is %d at once; ask for fewer",
        spec.scheduling().device_count(), quota));
  }
  return backend_.jobs.BeginSubmit(caller, request_id, spec, body_count);
}

StatusOr<v1::Job> Service::Submit(const Caller& caller, const v1::SubmitJobRequest& request) {
  if (!request.has_spec()) return FieldError("spec", "is required");
  if (request.has_bodies() == request.spec().has_model()) {
    return FieldError("bodies", "give either bodies or spec.model, and not both");
  }
  int64_t body_count = request.spec().model().body_count();
  if (request.has_bodies()) {
    ASSIGN_OR_RETURN(body_count, CountBodies(request.bodies()));
    RETURN_IF_ERROR(CheckBodyCount("bodies", body_count, backend_.limits));
  }
  ASSIGN_OR_RETURN(const auto submission,
                   Begin(caller, request.request_id(), request.spec(), body_count));
  if (request.has_bodies() && !submission->repeated()) {
    BodyIntake intake(body_count, Into(*submission, request.spec(), body_count, backend_.limits));
    RETURN_IF_ERROR(intake.Add(request.bodies()));
    backend_.metrics.BytesUploaded(request.bodies().ByteSizeLong());
  }
  return submission->Commit();
}

StatusOr<v1::Job> Service::Upload(const Caller& caller, const Context& context,
                                  grpc::ServerReader<v1::UploadJobRequest>& reader) {
  RETURN_IF_ERROR(uploads_.Open(caller.user, backend_.limits.max_uploads));
  const absl::Cleanup close = [&] { uploads_.Close(caller.user); };
  v1::UploadJobRequest message;
  if (!reader.Read(&message) || !message.has_header()) {
    return FieldError("header", "is required, as the first message of an upload");
  }
  const v1::UploadHeader& header = message.header();
  RETURN_IF_ERROR(CheckKnown(header));
  RETURN_IF_ERROR(CheckKnown(message));
  if (!header.has_spec()) return FieldError("spec", "is required");
  if (header.spec().has_model()) return FieldError("spec.model", "needs no upload; use SubmitJob");
  RETURN_IF_ERROR(CheckBodyCount("header.body_count", header.body_count(), backend_.limits));
  ASSIGN_OR_RETURN(const auto submission,
                   Begin(caller, header.request_id(), header.spec(), header.body_count()));
  if (submission->repeated()) return submission->Commit();

  if (!upload_turns_.Take(caller.user, context)) {
    return absl::CancelledError("the upload was cancelled before its turn");
  }
  const absl::Cleanup leave = [&] { upload_turns_.Leave(caller.user); };
  BodyIntake intake(header.body_count(),
                    Into(*submission, header.spec(), header.body_count(), backend_.limits));
  while (reader.Read(&message)) {
    RETURN_IF_ERROR(CheckKnown(message));
    if (!message.has_bodies()) return FieldError("bodies", "is required after the first message");
    RETURN_IF_ERROR(intake.Add(message.bodies()));
    backend_.metrics.BytesUploaded(message.bodies().ByteSizeLong());
  }
  if (context.IsCancelled()) return absl::CancelledError("the upload was cancelled");
  RETURN_IF_ERROR(intake.CheckComplete());
  return submission->Commit();
}

Status Service::SubmitJob(Context* context, const v1::SubmitJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job,
                [&](const Caller& caller) { return Submit(caller, *request); });
}

Status Service::UploadJob(Context* context, grpc::ServerReader<v1::UploadJobRequest>* reader,
                          v1::Job* job) {
  return Handle(__func__, context, &v1::UploadJobRequest::default_instance(), job,
                [&](const Caller& caller) { return Upload(caller, *context, *reader); });
}

Status Service::GetJob(Context* context, const v1::GetJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job,
                [&](const Caller& caller) { return backend_.jobs.Get(caller, request->id()); });
}

Status Service::ListJobs(Context* context, const v1::ListJobsRequest* request,
                         v1::ListJobsResponse* page) {
  return Handle(__func__, context, request, page,
                [&](const Caller& caller) -> StatusOr<v1::ListJobsResponse> {
                  v1::ListJobsRequest complete = *request;
                  RETURN_IF_ERROR(CompleteList(backend_.limits, complete));
                  return backend_.jobs.List(caller, complete);
                });
}

Status Service::CancelJob(Context* context, const v1::CancelJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job,
                [&](const Caller& caller) { return backend_.jobs.Cancel(caller, request->id()); });
}

Status Service::PauseJob(Context* context, const v1::PauseJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job,
                [&](const Caller& caller) { return backend_.jobs.Pause(caller, request->id()); });
}

Status Service::ResumeJob(Context* context, const v1::ResumeJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job, [&](const Caller& caller) -> StatusOr<v1::Job> {
    RETURN_IF_ERROR(CheckResume(*request));
    return backend_.jobs.Resume(caller, *request);
  });
}

Status Service::ContinueJob(Context* context, const v1::ContinueJobRequest* request, v1::Job* job) {
  return Handle(__func__, context, request, job, [&](const Caller& caller) -> StatusOr<v1::Job> {
    ASSIGN_OR_RETURN(const v1::Job before, backend_.jobs.Get(caller, request->id()));
    RETURN_IF_ERROR(CheckContinue(*request, before, backend_.limits));
    v1::ContinueJobRequest complete = *request;
    complete.set_frames(std::max<int64_t>(1, request->frames()));
    return backend_.jobs.Continue(caller, complete);
  });
}

Status Service::DeleteJob(Context* context, const v1::DeleteJobRequest* request,
                          google::protobuf::Empty* empty) {
  return Handle(__func__, context, request, empty,
                [&](const Caller& caller) -> StatusOr<google::protobuf::Empty> {
                  RETURN_IF_ERROR(backend_.jobs.Delete(caller, *request));
                  return google::protobuf::Empty();
                });
}

Status Service::GetGroup(Context* context, const v1::GetGroupRequest* request, v1::Group* group) {
  return Handle(__func__, context, request, group, [&](const Caller& caller) {
    return backend_.jobs.GetGroup(caller, request->user(), request->name());
  });
}

Status Service::CancelGroup(Context* context, const v1::CancelGroupRequest* request,
                            v1::Group* group) {
  return Handle(__func__, context, request, group, [&](const Caller& caller) {
    return backend_.jobs.CancelGroup(caller, request->user(), request->name());
  });
}

Status Service::ListDevices(Context* context, const v1::ListDevicesRequest* request,
                            v1::ListDevicesResponse* response) {
  return Handle(__func__, context, request, response,
                [&](const Caller& caller) -> StatusOr<v1::ListDevicesResponse> {
                  ASSIGN_OR_RETURN(const auto devices, backend_.jobs.ListDevices(caller));
                  v1::ListDevicesResponse list;
                  list.mutable_devices()->Assign(devices.begin(), devices.end());
                  return list;
                });
}

Status Service::DrainDevice(Context* context, const v1::DrainDeviceRequest* request,
                            v1::Device* device) {
  return Handle(__func__, context, request, device,
                [&](const Caller& caller) { return backend_.jobs.Drain(caller, request->id()); });
}

Status Service::UndrainDevice(Context* context, const v1::UndrainDeviceRequest* request,
                              v1::Device* device) {
  return Handle(__func__, context, request, device,
                [&](const Caller& caller) { return backend_.jobs.Undrain(caller, request->id()); });
}

}  // namespace orrery::api
