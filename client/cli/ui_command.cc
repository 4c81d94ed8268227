// The command that serves the page.
#include <malloc.h>

#include <nlohmann/json.hpp>

#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/session.h"
#include "client/cli/ui_routes.h"
#include "client/cli/values.h"
#include "client/cpp/sleep.h"
#include "client/web/browser.h"

namespace orrery::cli {

absl::Status Ui(const Arguments& arguments, Console& console) {
  const absl::StatusOr<int64_t> port = ParseWhole(arguments.port, 0, UINT16_MAX);
  RETURN_IF_ERROR(ForFlag("port", port.status()));
  // Or each of the site's threads would keep the memory of the last frame that it served.
  mallopt(M_ARENA_MAX, 1);
  // The page itself says that the server is away, and asks again. So no call waits for it, and
  // none of the site's threads writes to the console.
  Arguments impatient = arguments;
  impatient.connect.reconnect_timeout = absl::ZeroDuration();
  ASSIGN_OR_RETURN(const Session session, Session::Open(impatient, console, Fallback::kPrivate));
  RETURN_IF_ERROR(session.Explain(session.client.ListDevices().status()));

  ASSIGN_OR_RETURN(const auto site, web::Site::Start(*port, [&](const web::Request& request) {
                     return AnswerPage(session.client, arguments.connect.address, request);
                   }));
  console.Result(arguments.json ? nlohmann::json({{"url", site->link()}}).dump() + "\n"
                                : site->link() + "\n");
  RETURN_IF_ERROR(console.status());
  absl::StatusOr<std::unique_ptr<web::BrowserLaunch>> browser = nullptr;
  if (!arguments.no_browser && web::BrowserLaunch::Possible()) {
    browser = web::BrowserLaunch::Open(site->link());
    if (!browser.ok()) console.Warn(std::string(browser.status().message()));
  }
  console.Note(session.private_server != nullptr
                   ? "open that link; Ctrl-C ends the page, its private server and its jobs"
                   : "open that link; Ctrl-C ends the page, and the jobs go on");
  while (client::Sleep(absl::Hours(1), session.stop).ok()) {
  }
  return absl::OkStatus();
}

}  // namespace orrery::cli
