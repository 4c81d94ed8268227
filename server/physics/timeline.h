// The steps from one time to another.
#ifndef ORRERY_SERVER_PHYSICS_TIMELINE_H_
#define ORRERY_SERVER_PHYSICS_TIMELINE_H_

#include <cstdint>

namespace orrery::physics {

// A point of a run at which the bodies' Motion is all that it takes to go on.
struct Cursor {
  int64_t step = 0;  // Whole steps taken.
  int stage = 0;     // 0 between steps; else the force evaluation that is due, from 1.

  bool operator==(const Cursor&) const = default;
};

// The end of part `part` of `parts` equal ones; 0 is the start.
inline double PartEnd(double start, double end, int64_t part, int64_t parts) {
  if (part == parts) return end;
  return start + (end - start) * static_cast<double>(part) / static_cast<double>(parts);
}

// Steps of one length, but for the last, which ends exactly at `end`.
class Timeline {
 public:
  // No steps, at time 0.
  Timeline() = default;
  // `earlier_steps` came before `start`.
  Timeline(double start, double end, double time_step, int64_t earlier_steps);

  int64_t steps() const { return steps_; }
  int64_t earlier_steps() const { return earlier_steps_; }

  // After `step` steps.
  double Time(int64_t step) const;
  // Of the step that starts there.
  double Length(int64_t step) const { return step + 1 == steps_ ? last_length_ : time_step_; }

  struct Moment {
    double time;
    int64_t step;  // The last one that ends by then.
    bool between_steps;
  };
  // At PartEnd.
  Moment Divide(int64_t part, int64_t parts) const;

 private:
  bool SameTime(double a, double b) const;

  double start_ = 0;
  double end_ = 0;
  double time_step_ = 0;
  double last_length_ = 0;
  int64_t steps_ = 0;
  int64_t earlier_steps_ = 0;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TIMELINE_H_
