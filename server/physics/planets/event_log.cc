#include "server/physics/planets/event_log.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::physics {
namespace {

constexpr int64_t kMostWaiting = 1'000'000;

struct LogHead {
  int64_t count;
  int64_t stalled_particle;
  int64_t unfinished_particles;
  int64_t padding;
};

}  // namespace

absl::Status EventLog::Open(opencl::Device& device, int64_t room) {
  device_ = &device;
  room_ = room;
  ASSIGN_OR_RETURN(buffer_, device.pool().Acquire(sizeof(LogHead) + room * sizeof(Event)));
  return device.queues().Clear(*buffer_, 0, sizeof(LogHead));
}

absl::Status EventLog::Drain(EventList& list, std::vector<opencl::Region> regions,
                             std::vector<void*> to) {
  LogHead head = {};
  regions.push_back({buffer_, sizeof head});
  to.push_back(&head);
  RETURN_IF_ERROR(device_->transfer().Download(std::move(regions), to));
  if (head.stalled_particle != 0) {
    return absl::OutOfRangeError(
        absl::StrCat("the step of body ", head.stalled_particle - 1,
                     " (counting from 0), which is massless, has shrunk to nothing beside a point "
                     "mass; give the "
                     "bodies radii and add --collisions merge, or remove that body"));
  }
  unfinished_particles_ = head.unfinished_particles > 0;
  if (head.count == 0 && !unfinished_particles_) return absl::OkStatus();
  const int64_t held = std::ssize(list.waiting);
  const int64_t kept = std::clamp<int64_t>(head.count, 0, std::min(room_, kMostWaiting - held));
  list.count += head.count;
  list.dropped += head.count - kept;
  list.waiting.resize(held + kept);
  if (kept > 0) {
    RETURN_IF_ERROR(device_->transfer().Download(
        buffer_, std::as_writable_bytes(std::span(list.waiting).subspan(held)), sizeof head));
  }
  return device_->queues().Clear(*buffer_, 0, sizeof head);
}

std::vector<Event> EventsSince(std::optional<double> previous, std::vector<Event> events) {
  // The map's steps may end this little beyond a frame.
  constexpr double kSlack = 1 + 2e-15;
  std::erase_if(events, [&](const Event& e) { return previous && e.time <= *previous * kSlack; });
  std::ranges::sort(events, {},
                    [](const Event& e) { return std::tuple(e.time, e.body, e.other, e.kind); });
  return events;
}

}  // namespace orrery::physics
