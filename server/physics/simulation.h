// A system on a device, and the ways to look at it without disturbing it.
#ifndef ORRERY_SERVER_PHYSICS_SIMULATION_H_
#define ORRERY_SERVER_PHYSICS_SIMULATION_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/physics/stepper.h"
#include "server/physics/totals.h"

namespace orrery::physics {

// For one thread. An error from the throttle's pause comes back unchanged. A state that is not
// finite is OUT_OF_RANGE, and a device that fails or damages the state is INTERNAL. After any
// error the simulation can only be destroyed.
class Simulation {
 public:
  // `stepper` works on `state`, which must outlive both.
  Simulation(State& state, std::unique_ptr<Stepper> stepper)
      : state_(state), stepper_(std::move(stepper)) {}

  // Takes up initial conditions, or what Save gave. Between steps it evaluates the field.
  absl::Status Load(const Motion& motion, Cursor cursor, const Timeline& timeline);

  // Those of Load, until the bodies are next copied out.
  const Totals& loaded_totals() const { return *trusted_; }

  // Replaces the timeline by one with the same start, before any step is taken.
  void SetTimeline(const Timeline& timeline) { timeline_ = timeline; }

  // Advances to a moment that is not before the cursor, and copies the bodies out. A moment between
  // steps is reached by a shorter step, which is then undone. `inspect`, if given, is called while
  // the State is at the moment, with its field.
  using Inspect = std::function<absl::Status()>;
  absl::StatusOr<Totals> Observe(const Timeline::Moment& moment, Motion& motion,
                                 const Inspect& inspect = {});

  // The bodies' own field at the cursor, which must be between steps.
  absl::StatusOr<std::vector<Field>> ReadField();

  // Copies out a checkpoint for cursor(). Also valid during a pause, in the middle of a step.
  absl::Status Save(Motion& motion);

  absl::Status CheckFinite();

  Cursor cursor() const { return detour_ ? detour_->cursor : state_.cursor; }
  // Steps enqueued, with the part of the current one.
  double position_in_steps() const;

 private:
  // The state that a moment between steps was reached from.
  struct Detour {
    Cursor cursor;
    Motion motion;
    std::vector<Field> field;
  };

  absl::Status Upload(const Motion& motion);
  // Copies the bodies out, and checks them.
  absl::StatusOr<Totals> Download(Motion& motion);
  absl::StatusOr<Totals> ObserveHere(Motion& motion, const Inspect& inspect);
  absl::Status NotFinite(int64_t step) const;

  State& state_;
  const std::unique_ptr<Stepper> stepper_;
  Timeline timeline_;
  std::optional<Detour> detour_;
  // The last totals that passed, and their step.
  std::optional<Totals> trusted_;
  int64_t trusted_step_ = 0;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_SIMULATION_H_
