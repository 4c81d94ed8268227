#include "client/cli/session.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "client/cli/console.h"
#include "client/cli/display.h"
#include "client/cli/interrupt.h"
#include "client/cli/values.h"
#include "client/cpp/sleep.h"
#include "proto/defaults.h"

namespace orrery::cli {
namespace {

absl::StatusOr<client::ConnectOptions> SharedServerOptions(const Arguments& arguments) {
  client::ConnectOptions options = arguments.connect;
  if (options.address.empty()) options.address = client::ConnectOptions().address;
  if (options.token.empty() && !arguments.token_file.empty()) {
    const absl::StatusOr<std::string> text = ReadFile(arguments.token_file);
    if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
    options.token = std::string(absl::StripAsciiWhitespace(*text));
    if (options.token.empty())
      return absl::InvalidArgumentError(arguments.token_file + " holds no token");
  }
  return options;
}

}  // namespace

Fallback FallbackFor(const v1::JobSpec& spec) {
  const v1::Scheduling& wish = spec.scheduling();
  // The scheduler puts one small planetary system on the CPU.
  const bool planets = IsPlanetary(spec.physics()) && !spec.has_ensemble() && !wish.device_kind();
  return planets || wish.device_count() > 1 || wish.device_kind() == v1::DEVICE_KIND_CPU
             ? Fallback::kPrivateWithAllDevices
             : Fallback::kPrivate;
}

absl::StatusOr<Session> Session::Open(const Arguments& arguments, Console& console,
                                      Fallback fallback) {
  RETURN_IF_ERROR(CheckUtf8(arguments.id));
  RETURN_IF_ERROR(ForFlag("group", CheckUtf8(arguments.group)));
  RETURN_IF_ERROR(ForFlag("user", CheckUtf8(arguments.user)));
  RETURN_IF_ERROR(ForFlag("request-id", CheckUtf8(arguments.request_id)));

  const std::stop_token stop = CatchInterrupts();
  std::unique_ptr<client::PrivateServer> server;
  client::ConnectOptions options;
  if (arguments.connect.address.empty() && fallback != Fallback::kUsualAddress) {
    console.Progress(0, "starting a private server");
    ASSIGN_OR_RETURN(
        server, client::PrivateServer::Start(
                    {.all_devices = fallback == Fallback::kPrivateWithAllDevices, .stop = stop}));
    console.EndProgress();
    options = server->connect_options();
  } else {
    ASSIGN_OR_RETURN(options, SharedServerOptions(arguments));
  }
  options.on_notice = [&console](const std::string& notice) { console.Warn(notice); };
  ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(std::move(options)));
  return Session{std::move(server), stop, client.StoppedBy(stop)};
}

absl::Status Session::Explain(const absl::Status& status) const {
  if (private_server == nullptr || !absl::IsUnavailable(status)) return status;
  return absl::UnavailableError(
      absl::StrCat("the private server stopped: ", status.message(), "\n", private_server->Log()));
}

Deadline::Deadline(absl::Duration timeout, const std::stop_token& parent)
    : relay_(parent, [this] { source_.request_stop(); }),
      timer_([this, timeout](const std::stop_token& destroyed) {
        constexpr absl::Duration kLongest = absl::Hours(24 * 365 * 100);  // Fits the clock.
        if (client::Sleep(std::min(timeout, kLongest), destroyed).ok()) source_.request_stop();
      }) {}

void CancelIfStored(const client::Client& client, const std::string& request_id) {
  constexpr int kNewestJobs = 1000;
  const Deadline deadline(kTidyTimeout);
  const client::Client tidy = client.StoppedBy(deadline.token());
  for (const v1::Job& job : tidy.List({}, kNewestJobs).value_or(std::vector<v1::Job>())) {
    if (job.request_id() == request_id) tidy.Cancel(job.id()).IgnoreError();
  }
}

}  // namespace orrery::cli
