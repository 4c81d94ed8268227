#include "server/pool/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/protocol/channel.h"
#include "server/protocol/launch.h"

namespace orrery::pool {
namespace {

constexpr size_t kMaxQueuedReports = 64;

// Returns an errno. The program is named through /proc so that an upgrade on disk cannot pair this
// server with another version's worker.
int SpawnSelf(std::vector<std::string>& arguments, int socket, pid_t& pid) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, protocol::kSocketDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, protocol::kSocketDescriptor + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

  // Its own group keeps a terminal's Ctrl-C from the child. SIGTERM is blocked because systemd and
  // Slurm send it to every process at once, and the server still needs the child's checkpoints.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> argv = {program_invocation_name};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

// Leaves the child a zombie, so that its pid cannot be reused while we may still signal it.
std::string AwaitDeath(pid_t pid) {
  siginfo_t info = {};
  while (waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0) {
    if (errno != EINTR) return "ended";
  }
  if (info.si_code == CLD_EXITED) return absl::StrCat("exited with status ", info.si_status);
  const char* name = sigdescr_np(info.si_status);
  return absl::StrCat("was killed by signal ", info.si_status, " (", name ? name : "unnamed", ")");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Spawn(std::vector<std::string> arguments,
                                                        std::function<void()> wake) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a socket for a worker");
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  pid_t pid = 0;
  if (const int error = SpawnSelf(arguments, theirs.get(), pid)) {
    return absl::ErrnoToStatus(error, "cannot start a worker");
  }
  return std::unique_ptr<Process>(new Process(pid, std::move(ours), std::move(wake)));
}

Process::Process(pid_t pid, Descriptor socket, std::function<void()> wake)
    : pid_(pid),
      socket_(std::move(socket)),
      wake_(std::move(wake)),
      reader_(&Process::ReadReports, this),
      writer_(&Process::WriteCommands, this) {}

Process::~Process() {
  Kill();
  reader_.join();
  writer_.join();
  waitpid(pid_, nullptr, 0);
}

void Process::Send(protocol::Command command) {
  const absl::MutexLock lock(&mutex_);
  commands_.push_back(std::move(command));
}

Process::News Process::Take() {
  const absl::MutexLock lock(&mutex_);
  return std::exchange(news_, {});
}

void Process::Kill() {
  kill(-pid_, SIGKILL);  // The group, since a driver may have started a compiler.
  shutdown(socket_.get(), SHUT_RDWR);
  const absl::MutexLock lock(&mutex_);
  killed_ = true;
}

bool Process::CanQueueReport() const { return killed_ || news_.reports.size() < kMaxQueuedReports; }

bool Process::WriterHasWork() const { return killed_ || !commands_.empty(); }

void Process::ReadReports() {
  absl::Status status;
  protocol::Report report;
  while ((status = protocol::Receive(socket_.get(), report)).ok()) {
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(this, &Process::CanQueueReport));
      news_.reports.push_back(std::move(report));
    }
    report = {};
    wake_();
  }
  Kill();
  Exit exit = {.how = AwaitDeath(pid_), .garbage = absl::IsDataLoss(status)};
  if (exit.garbage) exit.how = absl::StrCat("sent garbage (", status.message(), ")");
  {
    const absl::MutexLock lock(&mutex_);
    news_.exit = std::move(exit);
  }
  wake_();
}

void Process::WriteCommands() {
  while (true) {
    protocol::Command command;
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(this, &Process::WriterHasWork));
      if (killed_) return;
      command = std::move(commands_.front());
      commands_.pop_front();
    }
    // The reader sees a closed socket too, and reports it.
    protocol::Send(socket_.get(), command).IgnoreError();
  }
}

}  // namespace orrery::pool
