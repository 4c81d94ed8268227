// The calls that return one answer. streams.cc has those that follow a job.
#include "client/cpp/client.h"

#include <algorithm>
#include <map>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/connection.h"
#include "client/cpp/sleep.h"
#include "proto/arrays.h"

namespace orrery::client {
namespace {

using Stub = v1::Orrery::Stub;

// Sets `*repeated` if an earlier try, whose answer was lost, may have done the work.
template <typename Request, typename Response>
absl::StatusOr<Response> Unary(Connection& connection, const std::stop_token& stop,
                               grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                            Response*),
                               const Request& request, bool* repeated = nullptr) {
  Response response;
  RETURN_IF_ERROR(connection.Call(stop, [&](Attempt& attempt) {
    if (repeated != nullptr) *repeated = attempt.repeated;
    return (attempt.stub.*method)(&attempt.context, request, &response);
  }));
  return response;
}

template <typename Request>
Request WithId(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

template <typename Request>
Request WithGroup(const std::string& name, const std::string& user) {
  Request request;
  request.set_name(name);
  request.set_user(user);
  return request;
}

// Whether no job of the group is queued, running or paused by hand.
absl::StatusOr<bool> IsSettled(const Client& client, const v1::Group& group,
                               const std::string& user) {
  if (group.queued() + group.running() > 0) return false;
  if (group.paused() == 0) return true;
  v1::ListJobsRequest request;
  request.set_group(group.name());
  request.set_user(user);
  request.add_states(v1::JOB_STATE_PAUSED);
  ASSIGN_OR_RETURN(const std::vector<v1::Job> paused, client.List(request));
  std::map<std::string, int64_t> at_limit;
  for (const v1::Job& job : paused) at_limit[job.user()] += IsAtLimit(job);
  // An administrator's list also has other users' groups of that name; the counts tell them apart.
  for (const auto& [owner, count] : at_limit) {
    if (count != group.paused()) continue;
    ASSIGN_OR_RETURN(const v1::Group owned, client.GetGroup(group.name(), owner));
    if (owned.SerializeAsString() == group.SerializeAsString()) return true;
  }
  return false;
}

}  // namespace

bool IsFinished(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_SUCCEEDED || job.state() == v1::JOB_STATE_FAILED ||
         job.state() == v1::JOB_STATE_CANCELLED;
}

bool IsAtLimit(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_PAUSED && absl::StrContains(job.state_reason(), "limit");
}

std::string NewRequestId() {
  std::random_device random;
  std::string id;
  for (int word = 0; word < 4; ++word) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

absl::StatusOr<Client> Client::Connect(ConnectOptions options) {
  ASSIGN_OR_RETURN(auto connection, Connection::Create(std::move(options)));
  return Client(std::move(connection));
}

Client Client::StoppedBy(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::StatusOr<v1::Job> Client::Submit(const v1::JobSpec& spec, const formats::Snapshot& bodies,
                                       const std::string& request_id) const {
  if (!bodies.consistent()) {
    return absl::InvalidArgumentError("bodies: the arrays have different numbers of bodies");
  }
  if (bodies.size() <= kChunkBodies) {
    v1::SubmitJobRequest request;
    request.set_request_id(request_id);
    *request.mutable_spec() = spec;
    if (bodies.size() > 0) *request.mutable_bodies() = MakeChunk(bodies, 0);
    return Unary(*connection_, stop_, &Stub::SubmitJob, request);
  }
  v1::Job job;
  RETURN_IF_ERROR(connection_->Call(stop_, [&](Attempt& attempt) {
    const auto writer = attempt.stub.UploadJob(&attempt.context, &job);
    v1::UploadJobRequest message;
    message.mutable_header()->set_request_id(request_id);
    *message.mutable_header()->mutable_spec() = spec;
    message.mutable_header()->set_body_count(bodies.size());
    // A write fails once the server has answered; Finish() then gives the answer.
    bool open = writer->Write(message);
    for (int64_t first = 0; open && first < bodies.size(); first += kChunkBodies) {
      *message.mutable_bodies() = MakeChunk(bodies, first);
      open = writer->Write(message);
    }
    if (open) writer->WritesDone();
    return writer->Finish();
  }));
  return job;
}

absl::StatusOr<v1::Job> Client::Get(const std::string& id) const {
  return Unary(*connection_, stop_, &Stub::GetJob, WithId<v1::GetJobRequest>(id));
}

absl::StatusOr<std::vector<v1::Job>> Client::List(v1::ListJobsRequest request,
                                                  int64_t limit) const {
  constexpr int64_t kLargestPage = 1000;
  std::vector<v1::Job> jobs;
  do {
    request.set_page_size(limit > 0 ? std::min(kLargestPage, limit - std::ssize(jobs))
                                    : kLargestPage);
    ASSIGN_OR_RETURN(auto page, Unary(*connection_, stop_, &Stub::ListJobs, request));
    std::ranges::move(*page.mutable_jobs(), std::back_inserter(jobs));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && (limit <= 0 || std::ssize(jobs) < limit));
  return jobs;
}

absl::StatusOr<v1::Job> Client::Cancel(const std::string& id) const {
  return Unary(*connection_, stop_, &Stub::CancelJob, WithId<v1::CancelJobRequest>(id));
}

absl::StatusOr<v1::Job> Client::Pause(const std::string& id) const {
  return Unary(*connection_, stop_, &Stub::PauseJob, WithId<v1::PauseJobRequest>(id));
}

absl::StatusOr<v1::Job> Client::Resume(const v1::ResumeJobRequest& request) const {
  bool repeated = false;
  auto job = Unary(*connection_, stop_, &Stub::ResumeJob, request, &repeated);
  if (job.ok() || !repeated || absl::IsUnavailable(job.status())) return job;
  auto now = Get(request.id());
  return now.ok() && now->state() != v1::JOB_STATE_PAUSED ? now : job;
}

absl::StatusOr<v1::Job> Client::Continue(const v1::ContinueJobRequest& request) const {
  bool repeated = false;
  auto job = Unary(*connection_, stop_, &Stub::ContinueJob, request, &repeated);
  if (job.ok() || !repeated || absl::IsUnavailable(job.status())) return job;
  auto now = Get(request.id());
  return now.ok() && now->spec().physics().end_time() == request.end_time() ? now : job;
}

absl::Status Client::Delete(const std::string& id, bool force) const {
  auto request = WithId<v1::DeleteJobRequest>(id);
  request.set_force(force);
  bool repeated = false;
  const auto answer = Unary(*connection_, stop_, &Stub::DeleteJob, request, &repeated);
  return repeated && absl::IsNotFound(answer.status()) ? absl::OkStatus() : answer.status();
}

absl::StatusOr<v1::Group> Client::GetGroup(const std::string& name, const std::string& user) const {
  return Unary(*connection_, stop_, &Stub::GetGroup, WithGroup<v1::GetGroupRequest>(name, user));
}

absl::StatusOr<v1::Group> Client::CancelGroup(const std::string& name,
                                              const std::string& user) const {
  return Unary(*connection_, stop_, &Stub::CancelGroup,
               WithGroup<v1::CancelGroupRequest>(name, user));
}

absl::StatusOr<v1::Group> Client::WaitForGroup(
    const std::string& name, const std::string& user,
    const std::function<void(const v1::Group&)>& on_poll) const {
  for (absl::Duration pause = absl::Milliseconds(10);;
       pause = std::min(2 * pause, absl::Milliseconds(500))) {
    ASSIGN_OR_RETURN(v1::Group group, GetGroup(name, user));
    if (on_poll) on_poll(group);
    ASSIGN_OR_RETURN(const bool settled, IsSettled(*this, group, user));
    if (settled) return group;
    RETURN_IF_ERROR(Sleep(pause, stop_));
  }
}

absl::StatusOr<std::vector<v1::Device>> Client::ListDevices() const {
  ASSIGN_OR_RETURN(const auto pool,
                   Unary(*connection_, stop_, &Stub::ListDevices, v1::ListDevicesRequest()));
  return std::vector(pool.devices().begin(), pool.devices().end());
}

absl::StatusOr<v1::Device> Client::Drain(const std::string& device) const {
  return Unary(*connection_, stop_, &Stub::DrainDevice, WithId<v1::DrainDeviceRequest>(device));
}

absl::StatusOr<v1::Device> Client::Undrain(const std::string& device) const {
  return Unary(*connection_, stop_, &Stub::UndrainDevice, WithId<v1::UndrainDeviceRequest>(device));
}

}  // namespace orrery::client
