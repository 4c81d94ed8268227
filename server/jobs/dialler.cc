#include "server/jobs/dialler.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/jobs/postgres_store.h"

namespace orrery::jobs {
namespace {

constexpr absl::Duration kDialInterval = absl::Milliseconds(100);

}  // namespace

Dialler::~Dialler() {
  stopping_ = true;
  thread_.join();
}

absl::StatusOr<std::unique_ptr<postgres::Connection>> Dialler::TakeConnection() {
  const absl::MutexLock lock(&mutex_);
  auto spare = std::exchange(spare_, nullptr);
  wanted_ = !spare.ok() || *spare == nullptr;
  return spare;
}

void Dialler::Work() {
  std::unique_ptr<postgres::Connection> listener;
  while (!stopping_) {
    if (!wanted_) {
      Listen(listener);
      continue;
    }
    listener.reset();  // Whatever broke the other connection may have left this one deaf.
    auto connection = dial_();
    const bool connected = connection.ok();
    {
      const absl::MutexLock lock(&mutex_);
      spare_ = std::move(connection);
      wanted_ = !connected;
    }
    connected ? wake_() : absl::SleepFor(kDialInterval);
  }
}

void Dialler::Listen(std::unique_ptr<postgres::Connection>& listener) {
  if (listener == nullptr) {
    auto connection = dial_();
    if (!connection.ok()) return absl::SleepFor(kDialInterval);
    listener = *std::move(connection);
    listener->Run(absl::StrCat("LISTEN ", kHintChannel)).IgnoreError();
  }
  const auto payloads = listener->Notifications(kDialInterval);
  if (!payloads.ok()) return listener.reset();
  for (const std::string& lease : *payloads) {
    if (lease != absl::StrCat(own_lease_.load()) && !hinted_.exchange(true)) wake_();
  }
}

}  // namespace orrery::jobs
