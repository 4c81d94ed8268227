// Abseil's locks, in a form that the thread sanitizer can see. Debian's are compiled without it, so
// every use of one would look like a race. These replace them in the whole process, gRPC included.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"

namespace {

// A mutex's word has kHeld, and above that a count of the times that its data may have changed.
using Word = std::atomic<intptr_t>;
constexpr intptr_t kHeld = 1;
constexpr intptr_t kChange = 2;

void WakeAll(Word& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

// Returns false at the deadline. It may return early.
bool SleepWhile(Word& word, intptr_t value, absl::Time deadline) {
  const absl::Duration left = std::min(deadline - absl::Now(), absl::Hours(1));
  if (left <= absl::ZeroDuration()) return false;
  const timespec timeout = absl::ToTimespec(left);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, static_cast<int>(value), &timeout);
  return true;
}

intptr_t Release(Word& word, intptr_t change) {
  const intptr_t now = word.fetch_add(change - kHeld, std::memory_order_release) + change - kHeld;
  WakeAll(word);
  return now;
}

}  // namespace

namespace absl {
ABSL_NAMESPACE_BEGIN

Mutex::~Mutex() {}
void Mutex::AssertHeld() const {}

bool Mutex::TryLock() { return (mu_.fetch_or(kHeld, std::memory_order_acquire) & kHeld) == 0; }

void Mutex::Lock() {
  while (!TryLock()) SleepWhile(mu_, mu_.load(std::memory_order_relaxed) | kHeld, InfiniteFuture());
}

void Mutex::Unlock() { Release(mu_, kChange); }
void Mutex::ReaderLock() { Lock(); }
void Mutex::ReaderUnlock() { Unlock(); }

bool Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  const Time deadline = Now() + timeout;
  // A look that finds nothing changes nothing, or two waiters would wake each other for ever.
  for (intptr_t change = kChange; !cond.Eval(); change = 0) {
    if (Now() >= deadline) return false;
    const intptr_t seen = Release(mu_, change);
    for (intptr_t now = seen; now / kChange == seen / kChange && SleepWhile(mu_, now, deadline);) {
      now = mu_.load(std::memory_order_relaxed);
    }
    Lock();
  }
  return true;
}

void Mutex::Await(const Condition& cond) { AwaitWithTimeout(cond, InfiniteDuration()); }

void Mutex::LockWhen(const Condition& cond) {
  Lock();
  Await(cond);
}

CondVar::~CondVar() {}
void CondVar::Signal() { SignalAll(); }

void CondVar::SignalAll() {
  cv_.fetch_add(1, std::memory_order_relaxed);
  WakeAll(cv_);
}

bool CondVar::WaitWithDeadline(Mutex* mu, Time deadline) {
  const intptr_t seen = cv_.load(std::memory_order_relaxed);
  mu->Unlock();
  bool in_time = true;
  while (in_time && cv_.load(std::memory_order_relaxed) == seen) {
    in_time = SleepWhile(cv_, seen, deadline);
  }
  mu->Lock();
  return !in_time;
}

bool CondVar::WaitWithTimeout(Mutex* mu, Duration timeout) {
  return WaitWithDeadline(mu, Now() + timeout);
}

void CondVar::Wait(Mutex* mu) { WaitWithDeadline(mu, InfiniteFuture()); }

Notification::~Notification() { const MutexLock notifier_has_left(&mutex_); }

void Notification::Notify() {
  const MutexLock lock(&mutex_);
  notified_yet_.store(true, std::memory_order_release);
}

bool Notification::WaitForNotificationWithTimeout(Duration timeout) const {
  const MutexLock lock(&mutex_);
  return mutex_.AwaitWithTimeout(Condition(&HasBeenNotifiedInternal, &notified_yet_), timeout);
}

void Notification::WaitForNotification() const {
  WaitForNotificationWithTimeout(InfiniteDuration());
}

ABSL_NAMESPACE_END
}  // namespace absl
