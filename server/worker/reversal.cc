#include "server/worker/reversal.h"

#include "proto/arrays.h"

namespace orrery::worker {
namespace {

// A zero stays positive.
double Opposite(double value) { return 0 - value; }

void Negate(v1::Vector3& vector) {
  vector.set_x(Opposite(vector.x()));
  vector.set_y(Opposite(vector.y()));
  vector.set_z(Opposite(vector.z()));
}

void Negate(v1::Array& times) {
  std::vector<double> values;
  AppendArray(times, values);
  std::ranges::transform(values, values.begin(), Opposite);
  SetArray<double>(values, 1, times);
}

}  // namespace

void Reverse(physics::Motion& motion) {
  for (physics::Vector& velocity : motion.velocity) {
    std::ranges::transform(velocity, velocity.begin(), Opposite);
  }
}

void Reverse(Snapshot& snapshot) {
  Reverse(snapshot.motion);
  v1::Diagnostics& sums = *snapshot.frame->mutable_diagnostics();
  sums.set_time(Opposite(sums.time()));
  Negate(*sums.mutable_momentum());
  Negate(*sums.mutable_angular_momentum());
  if (sums.has_handover_time()) sums.set_handover_time(Opposite(sums.handover_time()));
  if (snapshot.halt) snapshot.halt->set_time(Opposite(snapshot.halt->time()));
  for (v1::StreamFramesResponse& item : snapshot.items) {
    if (item.has_events()) {
      for (v1::Event& event : *item.mutable_events()->mutable_events()) {
        event.set_time(Opposite(event.time()));
      }
      continue;
    }
    v1::Outcomes& outcomes = *item.mutable_outcomes();
    Negate(*outcomes.mutable_time());
    if (outcomes.has_handover_time()) Negate(*outcomes.mutable_handover_time());
  }
}

}  // namespace orrery::worker
