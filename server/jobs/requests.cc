#include "server/jobs/requests.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "proto/device_ids.h"
#include "server/jobs/admission.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/output.h"

namespace orrery::jobs {
namespace {

constexpr int64_t kNewest = std::numeric_limits<int64_t>::max();
constexpr size_t kMaxListBytes = 3 << 20;
constexpr int64_t kMaxFramePageBytes = 256 << 10;
constexpr int kCancelsAtOnce = 256;

bool MaySee(const Caller& caller, const Record& record) {
  return caller.admin || caller.user == record.job().user();
}

// Whose jobs a request means, given the user that it names, if any.
absl::StatusOr<std::string> Owner(const Caller& caller, const std::string& user) {
  if (user.empty() || user == caller.user) return caller.user;
  if (caller.admin) return user;
  return absl::PermissionDeniedError("user: only an administrator can name another user");
}

// The devices that a server's name, or a device's id or index with or without that name, stands
// for.
absl::StatusOr<std::vector<v1::Device>> Named(std::vector<v1::Device> devices,
                                              const std::string& text) {
  const auto on_server = [&](const v1::Device& d) { return ServerOfDevice(d.id()) == text; };
  const bool names_server = std::ranges::any_of(devices, on_server);
  std::erase_if(devices, [&](const v1::Device& device) {
    if (names_server) return !on_server(device);
    const std::string index = absl::StrCat(device.index());
    return text != device.id() && text != OwnDeviceId(device.id()) && text != index &&
           text != DeviceIdOn(ServerOfDevice(device.id()), index);
  });
  if (devices.empty()) {
    return absl::NotFoundError(
        absl::StrCat("there is no device ", Quoted(text), "; `orrery devices` lists them"));
  }
  if (ServerOfDevice(devices.front().id()) != ServerOfDevice(devices.back().id())) {
    return absl::InvalidArgumentError(
        absl::StrCat("id: several servers have a device ", Quoted(text), "; write, for example, ",
                     Quoted(DeviceIdOn(ServerOfDevice(devices.front().id()), text))));
  }
  return devices;
}

}  // namespace

absl::StatusOr<std::optional<v1::Job>> Requests::Screen(const Caller& caller, const Record& record,
                                                        int64_t stored_bytes) {
  if (const std::string& request_id = record.job().request_id(); !request_id.empty()) {
    ASSIGN_OR_RETURN(auto earlier, ledger_.store().FindRequest(caller.user, request_id));
    if (earlier) return dispatcher_.Describe(*std::move(earlier));
  }
  RETURN_IF_ERROR(CheckFits(record.job()));
  RETURN_IF_ERROR(CheckRoom(caller, record, nullptr, stored_bytes));
  return std::nullopt;
}

absl::StatusOr<v1::Job> Requests::Get(const Caller& caller, const std::string& id) {
  ASSIGN_OR_RETURN(Record record, Find(caller, id));
  return dispatcher_.Describe(std::move(record));
}

absl::StatusOr<v1::ListJobsResponse> Requests::List(const Caller& caller,
                                                    const v1::ListJobsRequest& request) {
  Filter filter = {.group = request.group()};
  if (!caller.admin || !request.user().empty()) {
    ASSIGN_OR_RETURN(filter.user, Owner(caller, request.user()));
  }
  for (const int state : request.states()) filter.states.push_back(v1::JobState(state));
  int64_t before = kNewest;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return absl::InvalidArgumentError("page_token: it is not one that this server gave out");
  }

  v1::ListJobsResponse response;
  size_t bytes = 0;
  const auto visit = [&](int64_t position, Record record) {
    if (response.jobs_size() >= request.page_size() || bytes > kMaxListBytes) {
      response.set_next_page_token(absl::StrCat(position + 1));
      return false;
    }
    bytes += (*response.add_jobs() = dispatcher_.Describe(std::move(record))).ByteSizeLong();
    return true;
  };
  RETURN_IF_ERROR(ledger_.store().List(filter, before, request.page_size() + 1, visit));
  return response;
}

absl::StatusOr<v1::Group> Requests::GetGroup(const Caller& caller, const std::string& user,
                                             const std::string& name) {
  ASSIGN_OR_RETURN(const std::string owner, Owner(caller, user));
  ASSIGN_OR_RETURN(Tallies tallies, ledger_.store().CountGroup(owner, name));
  if (tallies.empty()) {
    return absl::NotFoundError(
        absl::StrCat("user ", Quoted(owner), " has no job in a group named ", Quoted(name)));
  }
  v1::Group group;
  group.set_name(name);
  group.set_queued(tallies[v1::JOB_STATE_QUEUED].jobs);
  group.set_running(tallies[v1::JOB_STATE_RUNNING].jobs);
  group.set_paused(tallies[v1::JOB_STATE_PAUSED].jobs);
  group.set_succeeded(tallies[v1::JOB_STATE_SUCCEEDED].jobs);
  group.set_failed(tallies[v1::JOB_STATE_FAILED].jobs);
  group.set_cancelled(tallies[v1::JOB_STATE_CANCELLED].jobs);
  return group;
}

absl::StatusOr<FramePage> Requests::ReadFrames(const Caller& caller, const std::string& id,
                                               int64_t first_frame, int64_t max_frames) {
  ASSIGN_OR_RETURN(const Record record, Find(caller, id));
  const v1::Job& job = record.job();
  FramePage page = {.job_dir = ledger_.folder().job(id),
                    .body_count = job.body_count(),
                    .frame_count = job.frame_count(),
                    .final = IsFinal(job.state())};
  if (first_frame < 0) first_frame = std::max<int64_t>(page.frame_count + first_frame, 0);
  if (first_frame < page.frame_count && max_frames > 0) {
    auto frames = ledger_.store().ReadFrames(
        id, first_frame, std::min(max_frames, page.frame_count - first_frame), kMaxFramePageBytes);
    if (!frames.ok()) RETURN_IF_ERROR(Find(caller, id).status());  // Another server deleted it.
    ASSIGN_OR_RETURN(page.frames, std::move(frames));
  }
  return page;
}

absl::StatusOr<std::vector<v1::Device>> Requests::ListDevices(const Caller& caller) {
  ASSIGN_OR_RETURN(std::vector<v1::Device> devices, AllDevices());
  for (v1::Device& device : devices) {
    if (!device.job_id().empty() && !Find(caller, device.job_id()).ok()) {
      device.clear_job_id();
      device.clear_running_jobs();
    }
  }
  return devices;
}

absl::StatusOr<v1::Job> Requests::Submit(const Caller& caller, const Record& record,
                                         const Origin& origin) {
  RETURN_IF_ERROR(LockQuota(record));
  // Much can have changed during an upload.
  const int64_t uploaded = origin.leg().bodies().segment().empty() ? 0 : record.input_bytes();
  ASSIGN_OR_RETURN(std::optional<v1::Job> earlier, Screen(caller, record, uploaded));
  if (earlier) return *std::move(earlier);
  dispatcher_.Add(record, origin);
  return dispatcher_.Describe(record);
}

absl::StatusOr<v1::Job> Requests::Cancel(const Caller& caller, const std::string& id) {
  ASSIGN_OR_RETURN(Record record, Find(caller, id));
  if (IsFinal(record.job().state())) return dispatcher_.Describe(std::move(record));
  RETURN_IF_ERROR(dispatcher_.Secure(record, v1::JOB_STATE_CANCELLED));
  return Change(std::move(record), v1::JOB_STATE_CANCELLED);
}

absl::StatusOr<v1::Job> Requests::Pause(const Caller& caller, const std::string& id) {
  ASSIGN_OR_RETURN(Record record, Find(caller, id));
  if (record.job().state() == v1::JOB_STATE_PAUSED) return dispatcher_.Describe(std::move(record));
  const bool own = caller.user == record.job().user();
  const std::string why = own ? "its user paused it" : "an administrator paused it";
  RETURN_IF_ERROR(dispatcher_.Secure(record, v1::JOB_STATE_PAUSED, why));
  return Change(std::move(record), v1::JOB_STATE_PAUSED, why);
}

absl::StatusOr<v1::Job> Requests::Resume(const Caller& caller,
                                         const v1::ResumeJobRequest& request) {
  ASSIGN_OR_RETURN(const Record before, Find(caller, request.id()));
  const v1::JobState state = before.job().state();
  const bool new_limits = request.has_wall_limit_seconds() || request.has_output_limit_bytes();
  if (state != v1::JOB_STATE_PAUSED) {
    // So that a call whose answer was lost can be made again.
    if (!IsFinal(state) && !new_limits) return dispatcher_.Describe(before);
    return absl::FailedPreconditionError(
        absl::StrCat("only a paused job can be resumed, and the state of job ", request.id(),
                     " is ", StateName(state)));
  }

  RETURN_IF_ERROR(dispatcher_.Secure(before));
  Record record = before;
  v1::JobSpec& spec = *record.mutable_job()->mutable_spec();
  if (request.has_wall_limit_seconds()) {
    spec.mutable_scheduling()->set_wall_limit_seconds(request.wall_limit_seconds());
  }
  if (request.has_output_limit_bytes()) {
    RETURN_IF_ERROR(LockQuota(before));
    spec.mutable_output()->set_limit_bytes(request.output_limit_bytes());
    RETURN_IF_ERROR(
        CheckRoom(caller, record, &before, record.input_bytes() + record.job().output_bytes()));
  }
  const v1::Job& job = record.job();
  if (AtWallLimit(job)) {
    return absl::FailedPreconditionError(
        absl::StrCat("wall_limit_seconds: the job has run for ", job.run_seconds(),
                     " s, and its limit is ", spec.scheduling().wall_limit_seconds(),
                     " s; resume it with a higher limit, or with 0 for none"));
  }
  if (job.frame_count() >= FrameLimit(job, options_.max_output_bytes) &&
      job.frame_count() <= spec.output().frames()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "output_limit_bytes: the job's next frame needs a limit of ",
        (job.frame_count() + 1) * FrameBytes(job), " bytes; resume it with at least that"));
  }
  return Change(std::move(record), v1::JOB_STATE_QUEUED);
}

absl::StatusOr<v1::Job> Requests::Continue(const Caller& caller,
                                           const v1::ContinueJobRequest& request) {
  ASSIGN_OR_RETURN(const Record before, Find(caller, request.id()));
  Record record = before;
  Origin origin;
  protocol::Leg& leg = *origin.mutable_leg();
  ASSIGN_OR_RETURN(leg, Extend(record, request.end_time(), request.frames()));
  Record queued = record;
  queued.mutable_job()->set_state(v1::JOB_STATE_QUEUED);
  RETURN_IF_ERROR(CheckFits(record.job()));
  RETURN_IF_ERROR(dispatcher_.Secure(before));
  RETURN_IF_ERROR(LockQuota(before));
  RETURN_IF_ERROR(CheckRoom(caller, queued, &before, record.job().output_bytes()));
  ASSIGN_OR_RETURN(const auto last,
                   ledger_.store().ReadFrames(request.id(), leg.first_frame(), 1, 0));
  *leg.mutable_bodies() = last.front().bodies();
  ledger_.store().SetOrigin(request.id(), origin);
  return Change(std::move(record), v1::JOB_STATE_QUEUED);
}

absl::Status Requests::Delete(const Caller& caller, const v1::DeleteJobRequest& request) {
  ASSIGN_OR_RETURN(Record record, Find(caller, request.id()));
  const v1::JobState state = record.job().state();
  if (!IsFinal(state) && !request.force()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", request.id(), " is ", StateName(state), "; cancel it first, or use --force"));
  }
  RETURN_IF_ERROR(dispatcher_.Secure(record, v1::JOB_STATE_CANCELLED));
  if (!IsFinal(state)) RETURN_IF_ERROR(dispatcher_.Change(record, v1::JOB_STATE_CANCELLED));
  dispatcher_.Remove(request.id());
  return absl::OkStatus();
}

absl::StatusOr<bool> Requests::CancelSomeOfGroup(const Caller& caller, const std::string& user,
                                                 const std::string& name) {
  ASSIGN_OR_RETURN(const std::string owner, Owner(caller, user));
  std::vector<std::string> ids;
  RETURN_IF_ERROR(
      ledger_.store().List({owner, name, {kUnfinishedStates.begin(), kUnfinishedStates.end()}},
                           kNewest, kCancelsAtOnce, [&](int64_t, const Record& record) {
                             ids.push_back(record.job().id());
                             return true;
                           }));
  absl::Status in_the_way;
  for (const std::string& id : ids) {
    const absl::Status status = Cancel(caller, id).status();
    if (absl::IsAborted(status)) {
      in_the_way = status;
    } else if (!absl::IsNotFound(status)) {
      RETURN_IF_ERROR(status);
    }
  }
  RETURN_IF_ERROR(in_the_way);
  return ids.size() < kCancelsAtOnce;
}

absl::StatusOr<v1::Device> Requests::SetDrained(const Caller& caller, const std::string& id,
                                                bool drained) {
  if (!caller.admin) {
    return absl::PermissionDeniedError("only an administrator can drain a device or hand it back");
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Device> all, AllDevices());
  ASSIGN_OR_RETURN(std::vector<v1::Device> devices, Named(all, id));
  RETURN_IF_ERROR(LockName("drained devices"));
  // A server's name covers the devices that it may have after a repair.
  const std::string server = ServerOfDevice(devices.front().id());
  ASSIGN_OR_RETURN(const std::set<std::string> before, ledger_.store().DrainedDevices());
  if (!drained && before.contains(server)) {
    for (const v1::Device& device : all) {
      if (ServerOfDevice(device.id()) == server) ledger_.store().SetDrained(device.id(), true);
    }
  }
  if (drained ? server == id : before.contains(server)) ledger_.store().SetDrained(server, drained);
  for (v1::Device& device : devices) {
    ledger_.store().SetDrained(device.id(), drained);
    const bool was_drained =
        device.state() == v1::DEVICE_STATE_DRAINING || device.state() == v1::DEVICE_STATE_DRAINED;
    if (pool::Supervisor* const supervisor = dispatcher_.pool().Find(device.id())) {
      supervisor->SetDrained(drained);
      device = supervisor->device();
    } else if (drained != was_drained) {  // Its server hears of it in a moment.
      device.set_state(drained ? v1::DEVICE_STATE_DRAINING : v1::DEVICE_STATE_STARTING);
      device.clear_state_reason();
    }
    LogInfo(drained ? "draining a device" : "a device is handed back",
            {{"device", device.index()}, {"id", device.id()}, {"user", caller.user}});
  }
  return devices.front();
}

absl::StatusOr<std::vector<v1::Device>> Requests::AllDevices() {
  std::vector<v1::Device> devices;
  if (cluster_ != nullptr) {
    ASSIGN_OR_RETURN(devices, cluster_->OtherDevices());
  }
  for (const auto& supervisor : dispatcher_.pool().devices()) {
    devices.push_back(supervisor->device());
  }
  // A server that was killed and is back has two leases for a while. The later one counts.
  std::set<std::string> seen;
  std::ranges::reverse(devices);
  std::erase_if(devices, [&](const v1::Device& d) { return !seen.insert(d.id()).second; });
  std::ranges::reverse(devices);
  std::ranges::stable_sort(devices, {}, [](const v1::Device& d) { return ServerOfDevice(d.id()); });
  return devices;
}

absl::Status Requests::LockName(const std::string& name) {
  if (cluster_ == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool locked, ledger_.shared()->LockName(name));
  return locked ? absl::OkStatus() : absl::AbortedError("another server is changing the " + name);
}

absl::Status Requests::CheckFits(const v1::Job& job) {
  absl::Status fits = dispatcher_.CheckFits(job);
  if (fits.ok() || cluster_ == nullptr) return fits;
  RETURN_IF_ERROR(cluster_->LookAround());  // A server may have come just now.
  return dispatcher_.CheckFits(job);
}

absl::StatusOr<Record> Requests::Find(const Caller& caller, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<Record> record, dispatcher_.Find(id));
  if (record && MaySee(caller, *record)) return *std::move(record);
  return absl::NotFoundError(
      absl::StrCat("there is no job ", Quoted(id), "; `orrery list` shows your jobs"));
}

absl::Status Requests::CheckRoom(const Caller& caller, const Record& record, const Record* before,
                                 int64_t stored_bytes) {
  Room room = {.free_disk_bytes = ledger_.folder().FreeBytes(), .disk_full = disk_.full()};
  // An administrator who extends another's job is bound by neither's quota.
  room.quota = caller.user == record.job().user() ? caller.quota : Quota{0, 0};
  ASSIGN_OR_RETURN(room.usage, ledger_.store().CountJobs(record.job().user()));
  return Admit(record, before, stored_bytes, room, options_);
}

absl::StatusOr<v1::Job> Requests::Change(Record record, v1::JobState state,
                                         const std::string& reason) {
  RETURN_IF_ERROR(dispatcher_.Change(record, state, reason));
  return dispatcher_.Describe(std::move(record));
}

}  // namespace orrery::jobs
