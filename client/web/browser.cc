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

namespace orrery::web {
namespace {

std::string VariableOr(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace

bool BrowserLaunch::Possible() {
  return !(VariableOr("BROWSER", "") + VariableOr("DISPLAY", "") +
           VariableOr("WAYLAND_DISPLAY", ""))
              .empty();
}

absl::StatusOr<std::unique_ptr<BrowserLaunch>> BrowserLaunch::Open(const std::string& link) {
  std::string path = VariableOr("TMPDIR", "/tmp") + "/orrery-ui-XXXXXX.html";
  const Descriptor file(mkostemps(path.data(), std::strlen(".html"), O_CLOEXEC));
  if (file.get() < 0) return FileError("make", path);
  std::unique_ptr<BrowserLaunch> launch(new BrowserLaunch);
  launch->path_ = path;
  const std::string page =
      absl::StrCat("<!doctype html><meta http-equiv=\"refresh\" content=\"0; url=", link, "\">\n");
  if (write(file.get(), page.data(), page.size()) != std::ssize(page)) {
    return FileError("write", path);
  }

  std::string program = VariableOr("BROWSER", "xdg-open");
  char* argv[] = {program.data(), path.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  // In a session of its own, the browser outlives Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t process = 0;
  const int error = posix_spawnp(&process, argv[0], &actions, &attributes, argv, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", program, ": ", std::strerror(error)));
  }
  std::thread([process] { waitpid(process, nullptr, 0); }).detach();
  return launch;
}

BrowserLaunch::~BrowserLaunch() { unlink(path_.c_str()); }

}  // namespace orrery::web
