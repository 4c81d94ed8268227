#include "server/main/stop_request.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

namespace orrery::server {
namespace {

int signalled = -1;

// A handler, and not a blocked mask with sigwait, since workers would inherit the mask.
void Handle(int number, int flags) {
  struct sigaction action = {};
  if (sigaction(number, nullptr, &action) == 0 && number == SIGHUP &&
      action.sa_handler == SIG_IGN) {
    return;  // Under nohup.
  }
  action.sa_handler = [](int) {
    const int saved = errno;
    eventfd_write(signalled, 1);
    errno = saved;
  };
  action.sa_flags = SA_RESTART | flags;
  sigaction(number, &action, nullptr);
}

void Wait(bool watch_stdin) {
  std::array<pollfd, 2> watched = {
      {{signalled, POLLIN}, {watch_stdin ? STDIN_FILENO : -1, POLLIN}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0) return;
    std::array<char, 256> ignored;
    const ssize_t size = read(STDIN_FILENO, ignored.data(), ignored.size());
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) return;
  }
}

}  // namespace

absl::Status OnStopRequest(bool is_private, std::function<void()> on_stop) {
  signalled = eventfd(0, EFD_CLOEXEC);
  if (signalled < 0) return absl::ErrnoToStatus(errno, "cannot watch for signals");
  std::signal(SIGPIPE, SIG_IGN);
  Handle(SIGTERM, 0);
  Handle(SIGHUP, 0);
  if (is_private) {
    std::signal(SIGINT, SIG_IGN);
  } else {
    Handle(SIGINT, SA_RESETHAND);
  }
  std::thread([is_private, on_stop = std::move(on_stop)] {
    Wait(is_private);
    on_stop();
  }).detach();
  return absl::OkStatus();
}

}  // namespace orrery::server
