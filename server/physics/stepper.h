// Moves a State through time.
#ifndef ORRERY_SERVER_PHYSICS_STEPPER_H_
#define ORRERY_SERVER_PHYSICS_STEPPER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/physics/convoy.h"
#include "server/physics/force_solver.h"
#include "server/physics/integrators.h"
#include "server/physics/state.h"

namespace orrery::physics {

// Wherever it pauses, the State's cursor and Motion make a checkpoint. Neither
// stopping nor resuming from a checkpoint changes a bit.
class Stepper {
 public:
  virtual ~Stepper() = default;

  // A cursor's stage at the end of a step.
  virtual int stages() const = 0;
  // To rounding, however bad the step is.
  virtual bool keeps_momentum() const { return true; }

  // Computes the field, with the potential, of a state between steps.
  virtual absl::Status Evaluate(double time) = 0;

  // Goes from the cursor to the end of step `target`, and leaves the field and the potential there.
  // A cursor between steps must have its field.
  virtual absl::Status Advance(const Timeline& timeline, int64_t target) = 0;

  // During a pause, call this before any use of the State's buffers.
  virtual absl::Status Settle() { return absl::OkStatus(); }
};

// Launches kicks and drifts between the solver's evaluations.
absl::StatusOr<std::unique_ptr<Stepper>> MakeSplitStepper(State& state, const Composition& method,
                                                          std::unique_ptr<ForceSolver> solver);

inline constexpr int kDeepestStepLevel = 20;

// Leapfrog in which each body takes the timeline's step over a power of two, chosen from its
// acceleration and softening and `accuracy`. Every softening must be positive.
absl::StatusOr<std::unique_ptr<Stepper>> MakeBlockStepper(State& state, double accuracy,
                                                          std::unique_ptr<ForceSolver> solver);

// Up to this many bodies, launches cost more than arithmetic.
inline constexpr int kFewBodies = 128;

// Takes many steps a launch, in float64 whatever the job's precision is.
absl::StatusOr<std::unique_ptr<Stepper>> MakeFewBodyStepper(State& state,
                                                            const Composition& method);

// Up to this many, one launch an evaluation gains more than each pair once would.
inline constexpr int kMostConvoyBodies = 7680;

// Whether the system is so small, with one Plummer softening and no external potential.
bool CanJoinConvoy(const State& state);

// Sums directly, in launches that it shares with the convoy's other systems.
std::unique_ptr<Stepper> MakeConvoyStepper(State& state, const Composition& method,
                                           Precision precision, Convoy& convoy);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_STEPPER_H_
