// The commands for a server's devices.
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/display.h"
#include "client/cli/json.h"
#include "client/cli/names.h"
#include "client/cli/session.h"
#include "proto/device_ids.h"

namespace orrery::cli {
namespace {

std::string FormatSpeed(double per_second) {
  return per_second > 0 ? absl::StrFormat("%.1e", per_second) : "-";
}

// As `orrery devices drain` takes it: the index, after any server's name.
std::string DeviceLabel(const v1::Device& device) {
  return Printable(DeviceIdOn(ServerOfDevice(device.id()), absl::StrCat(device.index())));
}

std::string RunningJobs(const v1::Device& device) {
  if (device.job_id().empty()) return "";
  const int others = device.running_jobs() - 1;
  return absl::StrCat("runs job ", device.job_id(),
                      others > 0 ? absl::StrCat(" and ", others, " more") : "");
}

std::string FormatDevices(const std::vector<v1::Device>& devices) {
  std::vector<Row> rows = {{"#", "KIND", "STATE", "MEMORY", "PAIRS/S MIXED", "DOUBLE", "NAME"}};
  std::string notes;
  for (const v1::Device& device : devices) {
    rows.push_back({DeviceLabel(device), absl::AsciiStrToUpper(Name(device.kind())),
                    absl::AsciiStrToUpper(Name(device.state())), FormatBytes(device.memory_bytes()),
                    FormatSpeed(device.mixed_interactions_per_second()),
                    FormatSpeed(device.double_interactions_per_second()), device.name()});
    for (const std::string& note : {RunningJobs(device), device.state_reason()}) {
      if (!note.empty())
        absl::StrAppend(&notes, "device ", DeviceLabel(device), ": ", Printable(note), "\n");
    }
  }
  return FormatTable(rows) + notes;
}

absl::Status PrintDevice(const absl::StatusOr<v1::Device>& device, const Arguments& arguments,
                         Console& console) {
  RETURN_IF_ERROR(device.status());
  console.Result(arguments.json ? DeviceJson(*device) : FormatDevices({*device}));
  if (ServerOfDevice(device->id()) == arguments.id) {
    console.Note("the same goes for any other device of that server; `orrery devices` shows them");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Devices(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session,
                   Session::Open(arguments, console, Fallback::kPrivateWithAllDevices));
  ASSIGN_OR_RETURN(const std::vector<v1::Device> devices, session.client.ListDevices());
  console.Result(arguments.json ? DevicesJson(devices) : FormatDevices(devices));
  if (devices.empty()) console.Note("no server with a device is running; jobs wait for one");
  if (session.private_server != nullptr)
    console.Note("these are this machine's devices; --server shows a server's");
  return absl::OkStatus();
}

absl::Status Drain(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  return PrintDevice(session.client.Drain(arguments.id), arguments, console);
}

absl::Status Undrain(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console));
  return PrintDevice(session.client.Undrain(arguments.id), arguments, console);
}

}  // namespace orrery::cli
