#include "client/cpp/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cpp/sleep.h"

namespace orrery::client {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProgram = "orrery-server";
constexpr const char* kAddressFile = "address.json";
constexpr absl::Duration kPollInterval = absl::Milliseconds(2);
constexpr absl::Duration kStopTimeout = absl::Seconds(10);

std::string FindProgram() {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path() / kProgram;
  return access(beside.c_str(), X_OK) == 0 ? beside.string() : kProgram;
}

// A socket's path has at most 107 bytes, and TMPDIR alone may have more. Both processes hold the
// folder open under one number, which gives it a short name.
std::string SocketAddress(const Descriptor& folder) {
  return absl::StrCat("unix:/proc/self/fd/", folder.get(), "/socket");
}

// If this process was started with a standard stream closed, a new descriptor would take its
// number and be overwritten in the child.
Descriptor AboveStandardStreams(int value) {
  const Descriptor original(value);
  return Descriptor(value < 0 ? value : fcntl(value, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(
    const PrivateServerOptions& options) {
  std::unique_ptr<PrivateServer> server(new PrivateServer);
  const char* temporary = std::getenv("TMPDIR");
  const fs::path parent = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
  std::string folder = (parent / "orrery-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        FileError("make a folder in", parent).message(), "; set TMPDIR to one that you can write"));
  }
  server->folder_ = folder;
  RETURN_IF_ERROR(server->Spawn(options));

  while (access((server->folder_ / kAddressFile).c_str(), F_OK) != 0) {
    if (server->Reap(absl::ZeroDuration())) {
      const int status = server->exit_status_;
      std::string cause = server->Log();
      if (cause.empty()) {
        cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                    : absl::StrCat("exit status ", WEXITSTATUS(status));
      }
      return absl::FailedPreconditionError("the private server did not start: " + cause);
    }
    RETURN_IF_ERROR(Sleep(kPollInterval, options.stop));
  }
  return server;
}

absl::Status PrivateServer::Spawn(const PrivateServerOptions& options) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return FileError("make", "a pipe");
  const Descriptor input = AboveStandardStreams(ends[0]);
  lifeline_ = AboveStandardStreams(ends[1]);
  log_ = AboveStandardStreams(memfd_create("orrery-server-log", MFD_CLOEXEC));
  folder_descriptor_ = AboveStandardStreams(open(folder_.c_str(), O_DIRECTORY | O_CLOEXEC));
  if (input.get() < 0 || lifeline_.get() < 0 || log_.get() < 0 || folder_descriptor_.get() < 0) {
    return FileError("open", folder_);
  }

  std::vector<std::string> arguments = {options.program.empty() ? FindProgram() : options.program,
                                        "--private",
                                        "--listen=" + SocketAddress(folder_descriptor_),
                                        "--metrics-listen=",
                                        "--data-dir=" + folder_.string(),
                                        "--address-file=" + (folder_ / kAddressFile).string()};
  if (options.all_devices) arguments.emplace_back("--all-devices");
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, folder_descriptor_.get(), folder_descriptor_.get());
  // In a group of its own, a signal to ours cannot kill it before it has cleaned up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t process = 0;
  const int error = posix_spawnp(&process, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", arguments[0], ": ", std::strerror(error),
                     ". Put it beside this program or on PATH, or name a server with --server"));
  }
  process_ = process;
  return absl::OkStatus();
}

bool PrivateServer::Reap(absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  while (process_ != 0) {
    if (waitpid(process_, &exit_status_, WNOHANG) != 0) {
      process_ = 0;
    } else if (absl::Now() >= deadline) {
      return false;
    } else {
      absl::SleepFor(kPollInterval);
    }
  }
  return true;
}

PrivateServer::~PrivateServer() {
  lifeline_ = Descriptor();
  if (!Reap(kStopTimeout)) {
    kill(-process_, SIGKILL);
    Reap(kStopTimeout);
  }
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

ConnectOptions PrivateServer::connect_options() const {
  // Nothing would start it again.
  return {.address = SocketAddress(folder_descriptor_), .reconnect_timeout = absl::ZeroDuration()};
}

std::string PrivateServer::Log() const {
  constexpr size_t kShownBytes = 4000;
  const std::string log = ReadFile(absl::StrCat("/proc/self/fd/", log_.get())).value_or("");
  const size_t start = log.size() > kShownBytes ? log.size() - kShownBytes : 0;
  return std::string(absl::StripAsciiWhitespace(log.substr(start)));
}

}  // namespace orrery::client
