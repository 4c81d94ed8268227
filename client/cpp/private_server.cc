#include "client/cpp/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/process.h"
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
  return absl::StrCat("unix:", folder.alias(), "/socket");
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
  const fs::path parent = Environment("TMPDIR", "/tmp");
  std::string folder = (parent / "orrery-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        FileError("make a folder in", parent).message(), "; set TMPDIR to one that you can write"));
  }
  server->folder_ = folder;
  RETURN_IF_ERROR(server->Spawn(options));

  while (access((server->folder_ / kAddressFile).c_str(), F_OK) != 0) {
    if (server->Reap(absl::ZeroDuration())) {
      std::string cause = server->Log();
      if (cause.empty()) cause = DescribeExit(server->exit_status_);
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

  // In a group of its own, a signal to ours cannot kill it before it has cleaned up.
  const absl::StatusOr<pid_t> process =
      SpawnProgram(arguments,
                   {{input.get(), STDIN_FILENO},
                    {log_.get(), STDOUT_FILENO},
                    {log_.get(), STDERR_FILENO},
                    {folder_descriptor_.get(), folder_descriptor_.get()}},
                   POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  if (!process.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", arguments[0], ": ", process.status().message(),
                     ". Put it beside this program or on PATH, or name a server with --server"));
  }
  process_ = *process;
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
  const std::string log = ReadFile(log_.alias()).value_or("");
  const size_t start = log.size() > kShownBytes ? log.size() - kShownBytes : 0;
  return std::string(absl::StripAsciiWhitespace(log.substr(start)));
}

}  // namespace orrery::client
