#include "client/web/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/process.h"

namespace orrery::web {

bool BrowserLaunch::Possible() {
  return !(Environment("BROWSER") + Environment("DISPLAY") + Environment("WAYLAND_DISPLAY"))
              .empty();
}

absl::StatusOr<std::unique_ptr<BrowserLaunch>> BrowserLaunch::Open(const std::string& link) {
  std::string path = Environment("TMPDIR", "/tmp") + "/orrery-ui-XXXXXX.html";
  const Descriptor file(mkostemps(path.data(), std::strlen(".html"), O_CLOEXEC));
  if (file.get() < 0) return FileError("make", path);
  std::unique_ptr<BrowserLaunch> launch(new BrowserLaunch);
  launch->path_ = path;
  const std::string page =
      absl::StrCat("<!doctype html><meta http-equiv=\"refresh\" content=\"0; url=", link, "\">\n");
  if (write(file.get(), page.data(), page.size()) != std::ssize(page)) {
    return FileError("write", path);
  }

  const std::string program = Environment("BROWSER", "xdg-open");
  const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  // In a session of its own, the browser outlives Ctrl-C.
  const absl::StatusOr<pid_t> process = SpawnProgram(
      {program, path},
      {{null.get(), STDIN_FILENO}, {null.get(), STDOUT_FILENO}, {null.get(), STDERR_FILENO}},
      POSIX_SPAWN_SETSID);
  if (!process.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", program, ": ", process.status().message()));
  }
  std::thread([child = *process] { waitpid(child, nullptr, 0); }).detach();
  return launch;
}

BrowserLaunch::~BrowserLaunch() { unlink(path_.c_str()); }

}  // namespace orrery::web
