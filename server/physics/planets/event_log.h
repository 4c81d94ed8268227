// Events on their way from the device to a frame.
#ifndef ORRERY_SERVER_PHYSICS_PLANETS_EVENT_LOG_H_
#define ORRERY_SERVER_PHYSICS_PLANETS_EVENT_LOG_H_

#include "server/physics/adaptive.h"

namespace orrery::physics {

// The events of one trajectory.
struct EventList {
  int64_t count = 0;
  int64_t dropped = 0;
  std::vector<Event> waiting;  // For the next frame; in no order.
};

// Log of kernels/planets/rules.cl.
class EventLog {
 public:
  // `room` is for the events of one launch.
  absl::Status Open(opencl::Device& device, int64_t room);
  const cl::Buffer& buffer() const { return *buffer_; }

  // Waits for the device, and empties the log into `list`. `regions` are downloaded in the same
  // copy. OUT_OF_RANGE if a test particle has stalled.
  absl::Status Drain(EventList& list, std::vector<opencl::Region> regions = {},
                     std::vector<void*> to = {});

  // Whether the launch before the last Drain left any.
  bool unfinished_particles() const { return unfinished_particles_; }

 private:
  bool unfinished_particles_ = false;
  opencl::Device* device_ = nullptr;
  int64_t room_ = 0;
  opencl::Buffer buffer_;
};

// Those after `previous`, or all if there is none, in order.
std::vector<Event> EventsSince(std::optional<double> previous, std::vector<Event> events);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_PLANETS_EVENT_LOG_H_
