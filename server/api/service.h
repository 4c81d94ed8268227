// The handlers of the calls that end by themselves. Each runs on a thread of gRPC's, and may block.
#ifndef ORRERY_SERVER_API_SERVICE_H_
#define ORRERY_SERVER_API_SERVICE_H_

#include "orrery/v1/orrery.grpc.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace orrery::api {

// The two streams that can stay open for days take no thread; streams.h serves them.
using ServiceBase = v1::Orrery::WithAsyncMethod_WatchJob<
    v1::Orrery::WithAsyncMethod_StreamFrames<v1::Orrery::Service>>;

class Service final : public ServiceBase {
 public:
  using Context = grpc::ServerContext;
  using Status = grpc::Status;

  explicit Service(Backend& backend) : backend_(backend) {}

  Status SubmitJob(Context*, const v1::SubmitJobRequest*, v1::Job*) override;
  Status UploadJob(Context*, grpc::ServerReader<v1::UploadJobRequest>*, v1::Job*) override;
  Status GetJob(Context*, const v1::GetJobRequest*, v1::Job*) override;
  Status ListJobs(Context*, const v1::ListJobsRequest*, v1::ListJobsResponse*) override;
  Status CancelJob(Context*, const v1::CancelJobRequest*, v1::Job*) override;
  Status PauseJob(Context*, const v1::PauseJobRequest*, v1::Job*) override;
  Status ResumeJob(Context*, const v1::ResumeJobRequest*, v1::Job*) override;
  Status ContinueJob(Context*, const v1::ContinueJobRequest*, v1::Job*) override;
  Status DeleteJob(Context*, const v1::DeleteJobRequest*, google::protobuf::Empty*) override;
  Status GetGroup(Context*, const v1::GetGroupRequest*, v1::Group*) override;
  Status CancelGroup(Context*, const v1::CancelGroupRequest*, v1::Group*) override;
  Status ListDevices(Context*, const v1::ListDevicesRequest*, v1::ListDevicesResponse*) override;
  Status DrainDevice(Context*, const v1::DrainDeviceRequest*, v1::Device*) override;
  Status UndrainDevice(Context*, const v1::UndrainDeviceRequest*, v1::Device*) override;

 private:
  // Authenticates, checks what all requests share, and runs `handler(caller)`.
  template <typename Request, typename Response, typename Handler>
  Status Handle(const char* method, Context* context, const Request* request, Response* response,
                Handler handler);

  absl::StatusOr<v1::Job> Submit(const jobs::Caller& caller, const v1::SubmitJobRequest& request);
  absl::StatusOr<v1::Job> Upload(const jobs::Caller& caller, const Context& context,
                                 grpc::ServerReader<v1::UploadJobRequest>& reader);
  absl::StatusOr<std::unique_ptr<jobs::Submission>> Begin(const jobs::Caller& caller,
                                                          const std::string& request_id,
                                                          v1::JobSpec spec, int64_t body_count);

  Backend& backend_;
  OpenCalls uploads_{backend_, "uploads", "--max-uploads"};
  // An upload that is being read takes about 5 MB. No one user's stalled ones can take every turn.
  Turns upload_turns_{/*in_all=*/12, /*per_user=*/4};
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_SERVICE_H_
