#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace orrery::cli {
namespace {

// A handler may do little, so it wakes a thread that does the rest.
std::atomic<int> caught = 0;
sem_t wake;

void DieOf(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

extern "C" void OnSignal(int signal) {
  int none = 0;
  if (caught.compare_exchange_strong(none, signal)) sem_post(&wake);
}

std::stop_token InstallHandlers() {
  sem_init(&wake, 0, 0);
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&wake) != 0) {
    }
    source.request_stop();
    // `timeout` and some terminals send one signal twice; only a later one is a second request.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }).detach();

  struct sigaction action = {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup holds.
  return source.get_token();
}

}  // namespace

std::stop_token CatchInterrupts() {
  static const std::stop_token token = InstallHandlers();
  return token;
}

bool UserInterrupted() { return caught == SIGINT || caught == SIGTERM; }

bool Interrupted() { return caught != 0; }

void ResendInterrupt() {
  if (Interrupted()) DieOf(caught);
}

}  // namespace orrery::cli
